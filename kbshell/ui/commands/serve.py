"""`kbshell serve`: the consultation as a web page."""

from pathlib import Path
from typing import Any

import click


@click.command("serve")
@click.argument("source", metavar="KB")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in.")
@click.option(
    "--log", type=click.Path(dir_okay=False, path_type=Path), help="Add a row a consultation to this .xlsx or .csv."
)
@click.option("--ask-all", is_flag=True, help="Ask every input in written order, needed or not.")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="A further host name to answer to.")
@click.option("--language", metavar="CODE", help="The language of kbshell's own words, if not the base's.")
@click.option("--document", type=click.Path(path_type=Path), help="Offer this .docx, .md or .html template, filled.")
def command(source: str, port: int, host: str, names: tuple[str, ...], **options: Any) -> None:
    """Consult in a browser, or through a JSON API.

    Prints the page's address, and runs until Ctrl-C. An edited base is read again.
    The API is described at /openapi.json.
    """
    from kbshell.api.bundled import locate
    from kbshell.ui.web.server import serve

    serve(locate(source), host, port, names, **options)
