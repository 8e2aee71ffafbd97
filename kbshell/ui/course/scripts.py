"""The text of an example's box: kbshell's commands, each followed by any lines to type, which start with `>`."""

import shlex
from dataclasses import dataclass, field
from itertools import pairwise

from kbshell.diagnostics import KBError

_SERVERS = ("serve", "lsp", "course")
_OPERATORS = "|&;<>"
_LONGEST_LINE = 8000


@dataclass
class Command:
    line: str
    arguments: list[str]
    typed: list[str] = field(default_factory=list)

    def files_after(self, *options: str) -> set[str]:
        words = [part for word in self.arguments for part in word.split("=", word.startswith("--"))]
        return {name for option, name in pairwise(words) if option in options}


def read_script(text: str) -> list[Command]:
    commands: list[Command] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if line.startswith(">") and commands:
            commands[-1].typed.append(line[1:].strip())
        else:
            line = line.removeprefix("$").strip()
            commands.append(Command(line, _arguments(line)))
    return commands


def _arguments(line: str) -> list[str]:
    if len(line) > _LONGEST_LINE:
        raise KBError(f"a command may have {_LONGEST_LINE:,} characters at most")
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer)
    except ValueError:
        raise KBError(f"{line}: a quotation mark is not closed") from None
    if words[:1] != ["kbshell"] or "\0" in line:
        raise KBError(f"{line}: only kbshell runs here. Start a command with kbshell, and a line to type with >")
    if operators := [word for word in words if word and not word.strip(_OPERATORS)]:
        raise KBError(f"{line}: there is no shell here, so {operators[0]} has no meaning")
    if next((word for word in words[1:] if not word.startswith("-")), "") in _SERVERS:
        raise KBError(f"{line}: this command runs until it is stopped, so type it at a terminal")
    return words[1:]
