import socket
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import uvicorn

import kbshell
from kbshell.ui.web.app import create_app


@contextmanager
def running(app, port):
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            with httpx.Client(base_url=address, trust_env=False, verify=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Serves a bundled base, a text or a file on loopback, and gives a client. A second call restarts the server."""
    port = 0
    with ExitStack() as stack:

        def start(base, **options):
            nonlocal port
            stack.close()
            kb = base if isinstance(base, Path) else kbshell.parse(base) if "\n" in base else kbshell.load(base)
            client = stack.enter_context(running(create_app(kb, **options), port))
            port = client.base_url.port
            return client

        yield start


@pytest.fixture
def base_file(tmp_path):
    """Writes a file beside the base, or the base itself, and gives its path."""

    def write(text, name="base.kb"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write
