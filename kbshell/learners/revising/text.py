"""Puts revisions into the text of a base, a token at a time, so that its comments and its layout stay."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from kbshell import model as m
from kbshell.files import LINE_END
from kbshell.language.source import Splitter
from kbshell.language.tokens import spans_of
from kbshell.language.writer import write_statement
from kbshell.learners.into.text import lines_of

Written = m.Rule | m.Table | m.Hypothesis


def revised_text(text: str, file: str, old: m.Model, new: m.Model, keep_layout: bool) -> str:
    """Without `keep_layout`, a changed statement is written afresh."""
    lines, line_end = lines_of(text), found[0] if (found := LINE_END.search(text)) else "\n"
    statements = {statement.first_line: statement for statement in Splitter().split(text, file)}
    before, after = _by_name(old), _by_name(new)
    here = {key: statements[it.place.line] for key, it in before.items() if it.place and it.place.file == file}
    lines[-1] += "" if lines[-1].endswith(("\n", "\r")) else line_end
    for key, statement in here.items():
        if before[key] == after.get(key):
            continue
        first, last = statement.first_line - 1, statement.last_line
        own = ""
        if key in after:
            wanted = write_statement(after[key], new).replace("\n", line_end)
            patched = keep_layout and _patched("".join(lines[first:last]), write_statement(before[key], old), wanted)
            own = patched or wanted + line_end
        else:
            last += last < len(lines) and lines[last].isspace()
        lines[first:last] = [own] + [""] * (last - first - 1)

    # What is new goes above the next rule with its comment, or else below the last statement that concludes anything.
    waiting = [write_statement(it, new) for it in new.attributes if it.name not in old.attribute]
    for key, rule in ((key, it) for key, it in after.items() if isinstance(it, m.Rule)):
        if key not in before:
            waiting.append(write_statement(rule, new))
        elif key in here and waiting and any(it.startswith("rule") for it in waiting):
            first = here[key].first_line - 1
            while first and lines[first - 1].startswith("#"):
                first -= 1
            lines[first] = "".join(f"{it}\n\n" for it in waiting).replace("\n", line_end) + lines[first]
            waiting = []
    last = max((statement.last_line for statement in here.values()), default=len(lines))
    lines[last - 1] += "".join(f"\n{it}\n" for it in waiting).replace("\n", line_end)
    return "".join(lines)


def _by_name(model: m.Model) -> dict[object, Written]:
    named: list[m.Rule | m.Table] = [*model.rules, *model.tables]
    return {**{(type(it), it.name): it for it in named}, **{(it.attribute, it.value): it for it in model.hypotheses}}


def _patched(source: str, old: str, new: str) -> str | None:
    """Makes in `source` the changes that turn `old`, the same statement as the writer spells it, into `new`."""
    (source_spans, source_words), (_, old_words), (new_spans, new_words) = map(_tokens, (source, old, new))
    place_of = dict(_aligned(old_words, source_words))
    for kind, start, end, new_start, new_end in reversed(_opcodes(old_words, new_words)):
        if kind == "equal":
            continue
        if start - 1 not in place_of or end - 1 not in place_of:
            return None
        # Only a replacement leaves the space before it alone.
        skip = kind == "replace"
        left = source_spans[place_of[start - 1] + 1][0] if skip else source_spans[place_of[start - 1]][1]
        put = new[new_spans[new_start][0] if skip else new_spans[new_start - 1][1] : new_spans[new_end - 1][1]]
        source = source[:left] + put + source[source_spans[place_of[end - 1]][1] :]
    return source


def _tokens(text: str) -> tuple[list[tuple[int, int]], list[str]]:
    spans = spans_of(text)
    return spans, [text[start:end] for start, end in spans]


def _opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    return list(SequenceMatcher(None, old, new, autojunk=False).get_opcodes())


def _aligned(old: list[str], source: list[str]) -> Iterator[tuple[int, int]]:
    """Tokens that are the same, or that are only spelt otherwise, as 0.8 is in 0.80."""
    for _, start, end, source_start, source_end in _opcodes(old, source):
        if end - start == source_end - source_start:
            yield from zip(range(start, end), range(source_start, source_end), strict=True)
