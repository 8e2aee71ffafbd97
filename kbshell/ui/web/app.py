"""The routes. Each request carries all of its answers, so the server holds no consultation."""

from collections.abc import Awaitable, Callable, Iterable
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Response

from kbshell.api.consultation import Consultation
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import KBError
from kbshell.engine.answers import Answer
from kbshell.ui.output import note
from kbshell.ui.web import messages
from kbshell.ui.web.guard import Guard
from kbshell.ui.web.page import page_files
from kbshell.ui.web.refusals import MOST_MISTAKES, BadAnswers, word_refusals
from kbshell.ui.web.views import base_view, progress_view

_FIRST_YEAR = 1000
_REFUSED: dict[int | str, dict[str, Any]] = {"default": {"model": messages.Errors, "description": "A refusal"}}


def create_app(kb: KnowledgeBase, log: Path | None = None, names: Iterable[str] = (), ask_all: bool = False) -> FastAPI:
    """The ASGI application. `names` are the host names that it answers to, besides localhost and addresses."""
    base = base_view(kb, logs=log is not None)
    logbook = None
    if log is not None:
        from kbshell.ui.web.logbook import Logbook

        logbook = Logbook(log, kb.model)
    # Compiles the base, so that the first visitor does not wait for that.
    progress_view(kb.consult(ask_all=ask_all), base.language)

    app = FastAPI(
        title=base.title,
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

    @app.get("/api/base")
    async def describe_base() -> messages.Base:
        """What is being served."""
        return base

    @app.post("/api/next")
    def take_turn(turn: messages.Turn) -> messages.Progress:
        """The next question after these answers, or the result. It changes nothing on the server."""
        return progress_view(_consultation(kb, turn, ask_all), base.language, turn.ask)

    @app.post("/api/log")
    def log_consultation(entry: messages.Entry) -> messages.Receipt:
        """Adds a finished consultation to the log. The same id, name and answers are added only once."""
        if logbook is None:
            raise HTTPException(409, "this server keeps no log; --log starts one")
        consultation = _consultation(kb, entry, ask_all)
        if question := consultation.next_question():
            raise HTTPException(409, f'{question.attribute} is still to be asked; answer it, or send "finish": true')
        try:
            return messages.Receipt(added=logbook.add(consultation, entry.id, entry.who))
        except (OSError, KBError) as error:
            note(f"A consultation could not be added to {logbook.path}: {error}")
            raise HTTPException(503, "the log could not be written; send this again later") from None

    return app


def _giving(content: bytes, media_type: str) -> Callable[[], Awaitable[Response]]:
    async def give() -> Response:
        return Response(content, media_type=media_type)

    return give


def _consultation(kb: KnowledgeBase, request: messages.Answers, ask_all: bool) -> Consultation:
    answers = {
        name: Answer(given.value, given.certainty) if isinstance(given, messages.Doubtful) else given
        for name, given in request.answers.items()
    }
    try:
        consultation = _checked(kb.consult(answers, ask_all))
    except KBError:
        mistakes = filter(None, (_mistake(kb, name, given) for name, given in answers.items()))
        raise BadAnswers(list(islice(mistakes, MOST_MISTAKES))) from None
    if request.finish:
        consultation.finish()
    return consultation


def _checked(consultation: Consultation) -> Consultation:
    """A browser's date picker takes a year typed as 90 at its word, and sends 0090."""
    for name, given in consultation.answers.items():
        value = given.value if isinstance(given, Answer) else given
        if isinstance(value, date) and value.year < _FIRST_YEAR:
            raise KBError(f"{name}: this date is in the year {value.year}; write the year in full")
    return consultation


def _mistake(kb: KnowledgeBase, name: str, given: object) -> messages.Mistake | None:
    try:
        _checked(kb.consult({name: given}))
    except KBError as error:
        return messages.Mistake(message=str(error), attribute=name)
    return None
