"""Listening on a port until Ctrl-C."""

import errno
import os
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from kbshell.diagnostics import KBError
from kbshell.ui.collector import spare_from_collector
from kbshell.ui.output import note, say
from kbshell.ui.web.app import create_app

_SECONDS_TO_FINISH = 10


def serve(base: Path, host: str, port: int, names: tuple[str, ...], log: Path | None, **options: Any) -> None:
    """The options are those of `create_app`."""
    with listen(host, port) as listener:
        bound, port = listener.getsockname()[:2]
        address, machine = ip_address(bound), socket.gethostname()
        own_names = () if address.is_loopback else (machine, f"{machine}.local")
        app = create_app(base, log, (host, *own_names, *names), **options)
        spare_from_collector()
        shown = machine if address.is_unspecified else f"[{host}]" if ":" in host else host
        say(f"http://{shown}:{port}/")
        if not address.is_loopback:
            note("Anyone who can reach this port can consult, without a password or encryption.")
        note(f"Serving {app.title} ({f'logging to {log}; ' if log else ''}Ctrl-C stops)")
        run(app, listener)


def run(app: ASGIApp, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=_SECONDS_TO_FINISH
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise KBError(f"--host {host}: there is no such name or address") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise KBError(
                f"Port {port} is in use. Choose another with --port, or any free one with --port 0."
            ) from None
        raise KBError(f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0).lower()}") from None
    # asyncio sets this only on sockets of its own making. Without it a reply's body waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
