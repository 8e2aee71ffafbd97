"""The routes. All of them lie under the token, which the site's relative links carry from page to page."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles

from kbshell.ui.course.running import Example, Outcome, run_example
from kbshell.ui.course.site import content_policy
from kbshell.ui.web.guard import Guard
from kbshell.ui.web.refusals import word_refusals


def create_app(site: Path, token: str) -> FastAPI:
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.add_middleware(Guard, names=(), content_policy=content_policy(site))
    word_refusals(app)

    @app.post(f"/{token}/course/run")
    def run(example: Example) -> Outcome:
        return run_example(example)

    app.mount(f"/{token}", StaticFiles(directory=site, html=True))

    @app.api_route("/{path:path}", methods=["GET", "POST"])
    def without_token() -> PlainTextResponse:
        return PlainTextResponse("Open the address that 'kbshell course' printed. It changes at each start.", 403)

    return app
