"""`kbshell course`: the course and the manual in a browser."""

import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from kbshell.ui.output import note, say


@click.command("course")
@click.option("--port", type=click.IntRange(0, 65535), default=8001, show_default=True, help="0 takes any free port.")
def command(port: int) -> None:
    """Take the course in a browser, with examples that run.

    Prints the address, which opens only on this machine, and runs until Ctrl-C.
    """
    from kbshell.ui.course.site import build_site

    # After the site's builder, so that a plain install is told of the extra that brings both.
    from kbshell.ui.course.app import create_app  # isort: skip
    from kbshell.ui.web.server import listen, run

    token = secrets.token_hex(16)
    with listen("127.0.0.1", port) as listener, TemporaryDirectory(prefix="kbshell-") as folder:
        app = create_app(build_site(Path(folder)), token)
        say(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/tutorial/")
        note("Open this address in a browser (Ctrl-C stops)")
        run(app, listener)
