"""The routes. Each request carries all of its answers, so the server holds no consultation."""

import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from datetime import date
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response

from kbshell.api.consultation import Base, Consultation
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import KBError
from kbshell.engine.answers import Answer
from kbshell.ui.guidance import mistake_in
from kbshell.ui.logbook import Row, Trail
from kbshell.ui.output import describe, note
from kbshell.ui.web import messages
from kbshell.ui.web.cases import MOST_THINGS_EXPLAINED, check_size, described_with, outcome_of
from kbshell.ui.web.editions import Editions
from kbshell.ui.web.guard import Guard
from kbshell.ui.web.page import page_files
from kbshell.ui.web.refusals import MOST_MISTAKES, BadAnswers, word_refusals
from kbshell.ui.web.views import absence_view, base_view, progress_view
from kbshell.values.json_text import encode
from kbshell.words import Joined, Message, say
from kbshell.words.catalogues import catalogue, worded

if TYPE_CHECKING:
    from kbshell.api.documents import Document

_FIRST_YEAR = 1000
_TRAILS_KEPT = 100_000
_REFUSED: dict[int | str, dict[str, Any]] = {"default": {"model": messages.Errors, "description": "A refusal"}}


def create_app(
    source: KnowledgeBase | Path,
    log: Path | None = None,
    names: Iterable[str] = (),
    ask_all: bool = False,
    language: str | None = None,
    document: Path | None = None,
) -> FastAPI:
    """The ASGI application. A base that is given by its path is read again after each edit.

    `names` are the host names that it answers to, besides localhost and addresses.
    """
    editions, trails, trails_lock = Editions(source), OrderedDict[str, Trail](), threading.Lock()
    first = editions.latest()
    needs_name = bool(document and _template(document, first.kb).needs_name)
    described = lru_cache(1)(partial(base_view, log=log, document=document, needs_name=needs_name))
    if log is not None:
        from kbshell.sheets.answer_log import check_log

        check_log(log, first.kb.model)
    # Compiles the base, so that the first visitor does not wait for that.
    progress_view(Consultation(first.kb, None, ask_all, language))

    app = FastAPI(
        title=described(first).title,
        summary="A kbshell consultation: answers in, the next question or the result out.",
        version="1",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=_REFUSED,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Guard, names=names)
    word_refusals(app)
    for address, (content, media_type) in page_files().items():
        app.add_api_route(address, _giving(content, media_type), methods=["GET", "HEAD"], include_in_schema=False)

    def taken_up(request: messages.Answers) -> Consultation:
        edition = editions.latest()
        if request.edition not in (None, edition.name):
            raise HTTPException(409, "the base has changed; /api/base gives its new edition")
        return _answered(partial(Consultation, edition.kb, ask_all=ask_all, language=language), request)

    @app.get("/words.json", include_in_schema=False)
    def give_words() -> dict[str, object]:
        locale = Consultation(editions.latest().kb, language=language).language
        return {"language": worded(locale), "locale": locale, "messages": catalogue(locale)}

    @app.get("/api/base")
    def describe_base() -> messages.Base:
        """What is being served."""
        return described(editions.latest())

    @app.post("/api/next")
    def take_turn(turn: messages.Turn) -> messages.Progress:
        """The next question after these answers, or the result. It changes nothing on the server."""
        return progress_view(taken_up(turn), turn.ask)

    @app.post("/api/run", response_model=messages.Outcome)
    def run_case(body: Annotated[bytes, Depends(_body)], reasons: bool = False) -> Response:
        """The result of one case. With `reasons`, it says why in plain sentences."""
        outcome = outcome_of(editions.latest().kb, body, reasons, language)
        return Response(encode(outcome), media_type="application/json")

    @app.post("/api/why-not")
    def explain_absence(wish: messages.Wish) -> messages.Absence:
        """What it would take to give an attribute this value, and what stands in the way."""
        return absence_view(taken_up(wish), wish.attribute, wish.value)

    @app.post("/api/log", response_model_exclude_none=True)
    def log_consultation(entry: messages.Entry) -> messages.Receipt:
        """Adds a finished consultation to the log. A repeat adds nothing, and a change replaces the id's last row."""
        consultation = taken_up(entry)
        if log is None:
            raise HTTPException(409, "this server keeps no log; --log starts one")
        _check_finished(consultation)
        with trails_lock:
            trail = trails.setdefault(entry.id, Trail(log, Row(**vars(entry.last)) if entry.last else None))
            if len(trails) > _TRAILS_KEPT:
                trails.popitem(last=False)
        try:
            row, notes = trail.add(consultation, entry.who)
        except (OSError, KBError) as error:
            note(f"A consultation could not be added to {log}: {error}")
            raise HTTPException(503, "the log could not be written; send this again later") from None
        for text in notes or ():
            note(text)
        wanted = messages.Row(**row._asdict()) if "last" in entry.model_fields_set else None
        return messages.Receipt(added=notes is not None, row=wanted)

    @app.post("/api/document", response_class=Response)
    def fill_document(request: messages.Signed) -> Response:
        """The server's template, filled with the result of a finished consultation."""
        consultation = taken_up(request)
        if document is None:
            raise HTTPException(409, "this server has no template; --document names one")
        _check_finished(consultation)
        try:
            template = _template(document, consultation.kb)
            filled = template.fill(consultation.result, request.who, consultation.language)
        except (OSError, KBError) as error:
            note(f"A document could not be made: {describe(error)}")
            refusal = Message("The document cannot be made from these answers.")
            raise HTTPException(422, say(refusal, consultation.language)) from None
        return Response(filled, media_type=template.media_type, headers={"Content-Disposition": "attachment"})

    routes_described = app.openapi()
    app.openapi = lambda: described_with(editions.latest().kb, routes_described)  # type: ignore[method-assign]
    return app


async def _body(request: Request) -> bytes:
    return await request.body()


def _template(path: Path, kb: Base) -> "Document":
    from kbshell.api.documents import Document

    return Document(path, kb)


def _check_finished(consultation: Consultation) -> None:
    if question := consultation.next_question():
        raise HTTPException(409, f'{question.attribute} is still to be asked; answer it, or send "finish": true')


def _giving(content: bytes, media_type: str) -> Callable[[], Awaitable[Response]]:
    async def give() -> Response:
        return Response(content, media_type=media_type)

    return give


def _answered(start: Callable[[Mapping[str, object]], Consultation], request: messages.Answers) -> Consultation:
    answers = {
        name: Answer(**vars(given)) if isinstance(given, messages.Doubtful) else given
        for name, given in request.answers.items()
    }
    blank = start({})
    wrong = list(islice(_wrong(blank, answers), MOST_MISTAKES))
    try:
        if not wrong:
            check_size(blank.kb.engine, answers, MOST_THINGS_EXPLAINED)
            consultation = start(answers)
    except KBError as error:  # The answers do not fit together.
        wrong = [(None, error)]
    if wrong:
        raise BadAnswers(
            [
                messages.Mistake(message=str(error), attribute=name, reason=mistake_in(name, error, blank.language))
                for name, error in wrong
            ]
        )
    if request.finish:
        consultation.finish()
    return consultation


def _wrong(consultation: Consultation, answers: Mapping[str, object]) -> Iterator[tuple[str | None, KBError]]:
    for name, given in answers.items():
        try:
            for _, read in consultation.read({name: given}):
                # A browser's date picker takes a year typed as 90 at its word, and sends 0090.
                value = read.value if isinstance(read, Answer) else read
                if isinstance(value, date) and value.year < _FIRST_YEAR:
                    reason = Message("this date is in the year {year}; write the year in full", year=value.year)
                    raise KBError(Joined(": ", (name, reason)))
        except KBError as error:
            yield name, error
