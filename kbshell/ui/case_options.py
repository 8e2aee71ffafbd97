"""The options that say where a table's lists and facts are, as `run`, `diff` and `score` take them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from kbshell.api.bundled import locate
from kbshell.diagnostics import KBError


def list_options(command: Callable[..., Any]) -> Callable[..., Any]:
    files = click.option(
        "--list", "lists", multiple=True, metavar="LIST=TABLE", callback=_files, help="The table of a list's things."
    )
    key = click.option(
        "--key",
        multiple=True,
        metavar="COLUMN",
        help="The column that names a case; 'id=home' if a list's table heads it otherwise. Again for an inner list.",
    )
    return files(key(command))


def _files(_: click.Context, __: click.Parameter, settings: Iterable[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for setting in settings:
        name, _equals, table = setting.partition("=")
        if not table or name.strip() in files:
            raise KBError(f"'{setting}' must name one table for one list; write --list LIST=TABLE")
        files[name.strip()] = locate(table, (".csv", ".xlsx"))
    return files
