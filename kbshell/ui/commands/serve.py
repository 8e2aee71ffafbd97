"""`kbshell serve`: the consultation as a web page."""

from pathlib import Path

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
def command(source: str, port: int, host: str, log: Path | None, ask_all: bool, names: tuple[str, ...]) -> None:
    """Consult in a browser, or through a JSON API.

    Prints the page's address, and runs until Ctrl-C. An edited base is read again.
    The API is described at /openapi.json.
    """
    from kbshell.api.bundled import locate
    from kbshell.ui.web.server import serve

    serve(locate(source), host, port, log, names, ask_all)
