"""Every way in which a request fails, as one shape of JSON."""

import json
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from kbshell.diagnostics import KBError
from kbshell.ui.web.messages import Mistake

MOST_MISTAKES = 20


class BadAnswers(Exception):
    def __init__(self, mistakes: list[Mistake]) -> None:
        self.mistakes = mistakes


def refusal(status: int, *mistakes: Mistake, headers: Mapping[str, str] | None = None) -> Response:
    # Escaped to ASCII, since a message may quote half of a surrogate pair.
    body = json.dumps({"errors": [vars(mistake) for mistake in mistakes]})
    return Response(body, status, headers, "application/json")


def word_refusals(app: FastAPI) -> None:
    @app.exception_handler(BadAnswers)
    async def bad_answers(request: Request, error: BadAnswers) -> Response:
        return refusal(422, *error.mistakes)

    @app.exception_handler(KBError)
    async def bad_case(request: Request, error: KBError) -> Response:
        return refusal(422, *(Mistake(message=diagnostic.message) for diagnostic in error.diagnostics))

    @app.exception_handler(RequestValidationError)
    async def bad_shape(request: Request, error: RequestValidationError) -> Response:
        return refusal(422, *map(_mistake, error.errors()[:MOST_MISTAKES]))

    @app.exception_handler(HTTPException)
    async def bad_request(request: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, Mistake(message=error.detail), headers=error.headers)


def _mistake(error: Mapping[str, Any]) -> Mistake:
    place = [str(part) for part in error["loc"][1:]]
    if error["type"] == "json_invalid":
        return Mistake(message=f"the body is not JSON: {error['ctx']['error']} at character {place[0]}")
    if not place:
        return Mistake(message='the body must be a JSON object, such as {"answers": {}}')
    reason = "there is no such field" if error["type"] == "extra_forbidden" else error["msg"]
    if place[0] == "answers" and len(place) > 1:
        return Mistake(message=f"{place[1]}: {place[-1]}: {reason}", attribute=place[1])
    return Mistake(message=f"{place[0]}: {reason}")
