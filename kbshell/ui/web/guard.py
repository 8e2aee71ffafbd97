"""What every request must pass before the application sees it, and the headers that every reply carries."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kbshell.ui.web.messages import Mistake
from kbshell.ui.web.refusals import refusal

LARGEST_BODY = 1 << 20
_TOO_LARGE = 413, "a request may hold 1 MB at most"
_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_REPLY_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """`names` are the host names that the server answers to, besides localhost and addresses in figures."""

    def __init__(self, app: ASGIApp, names: Iterable[str], content_policy: str = _CONTENT_POLICY) -> None:
        self._app = app
        self._headers = _REPLY_HEADERS | {"Content-Security-Policy": content_policy}
        self._names = {"localhost", *map(_host_name, names)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > LARGEST_BODY:
                raise HTTPException(*_TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        objection = self._objection(scope["method"], Headers(scope=scope))
        app = refusal(objection[0], Mistake(message=objection[1])) if objection else self._app
        await app(scope, receive_within_limit, send_with_headers)

    def _objection(self, method: str, headers: Headers) -> tuple[int, str] | None:
        # Another site can point its own name at this machine, and would then count as the same origin.
        name = _host_name(headers.get("host", ""))
        if name not in self._names and not _is_address(name):
            return 400, f"this server does not answer to the name '{name}'; --allow-host adds one"
        if method in ("GET", "HEAD"):
            return None
        if _is_from_elsewhere(headers):
            return 403, "requests from pages of other origins are not accepted"
        if int(headers.get("content-length", 0)) > LARGEST_BODY:
            return _TOO_LARGE
        # No form can send this type, and a script elsewhere must first ask leave, which is never given.
        if method == "POST" and headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return 415, "send JSON, with the header Content-Type: application/json"
        return None


def _is_from_elsewhere(headers: Headers) -> bool:
    """The browser's own verdict comes first, since it holds behind a proxy that rewrites Host."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2].lower() != headers["host"].lower()


def _host_name(host: str) -> str:
    try:
        return (urlsplit(f"//{host}").hostname or "").encode("idna").decode()
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
