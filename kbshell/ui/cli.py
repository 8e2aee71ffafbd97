"""The `kbshell` command: it finds the subcommand, and turns every failure into a message and a status."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from kbshell.diagnostics import KBError
from kbshell.ui.collector import collect_seldom
from kbshell.ui.output import COULD_NOT_RUN, Pipe, describe, note

_COMMANDS = (
    "consult", "run", "serve", "check", "test", "verify", "diff", "fmt", "graph", "lsp",
    "import", "export", "learn", "score", "lab", "course",
)  # fmt: skip
_EXTRA_OF_PACKAGE = {
    "z3": "verify", "pygls": "lsp", "lsprotocol": "lsp", "fastapi": "web", "uvicorn": "web", "starlette": "web",
    "pydantic": "web", "sklearn": "sklearn", "pyarrow": "parquet", "dask": "dask", "pygraphviz": "graph",
    "zensical": "course", "matplotlib": "plot",
}  # fmt: skip


class _Commands(click.Group):
    """Imports a command's module only when it is called for, so that no command pays for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = import_module(f"kbshell.ui.commands.{module}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KBError as error:
            note(str(error))
        except BrokenPipeError:  # The file after -o is a pipe.
            ctx.exit(0)
        except OSError as error:
            note(describe(error))
        except ModuleNotFoundError as error:
            extra = _EXTRA_OF_PACKAGE.get((error.name or "").partition(".")[0])
            if extra is None:
                raise
            note(f"This needs the optional '{extra}' feature. In kbshell's folder, run: pip install \".[{extra}]\"")
        except MemoryError:
            note("There is not enough memory for this job.")
        raise SystemExit(COULD_NOT_RUN)


@click.group("kbshell", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kbshell")
def cli() -> None:
    """A rule-based expert system shell.

    KB is the path of a .kb file, or the name of a bundled base such as music.
    """


def main() -> None:
    collect_seldom()
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    sys.stdout, sys.stderr = (stream and Pipe(stream) for stream in (sys.stdout, sys.stderr))
    cli()
