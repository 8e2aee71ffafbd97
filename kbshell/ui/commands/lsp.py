"""`kbshell lsp`: the language server."""

import click


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False, help="Some editors always pass this.")
def command() -> None:
    """Serve an editor: diagnostics, completion, renaming and more.

    The editor starts this command and speaks the Language Server Protocol on its standard input and output.
    """
    from kbshell.ui.lsp.server import server

    server.start_io()
