"""Mini Expert System files: a description, the questions, then a line for each outcome, with empty lines between."""

import re
from decimal import Decimal
from pathlib import Path

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError, Place, SheetPlace, counted
from kbshell.files import decode, replacing
from kbshell.language.includes import read_source
from kbshell.sheets.expert.captions import numbered
from kbshell.sheets.expert.expertise import Expertise, Outcome, Question
from kbshell.sheets.importing.report import Report, quoted
from kbshell.sheets.importing.view import number_in
from kbshell.values.names import tidy

_END_OF_LIST = "999"
_ENCODING = "cp1251"
_QUOTED_NAME = re.compile(r'\s*"([^"]*)"\s*(?:,|$)')
_FIGURES = re.compile(r"[\d., ]+")
_LOOKS_LIKE_OUTCOME = re.compile(r"[^,].*?,\s*[\d.]+\s*(?:,\s*\d+\s*,\s*[\d.]+\s*,\s*[\d.]+.*|,?\s*)")

Lines = list[tuple[int, str]]


def read_mkb(path: Path, report: Report) -> m.Model:
    with path.open("rb") as file:
        first = file.read(1)
    if first < b" " and first not in (b"", b"\t", b"\r", b"\n"):
        message = "this file is encrypted; open it in its own editor and save it without a password"
        raise KBError(Diagnostic(message, SheetPlace(str(path))))
    description, (_, *asked), listed = _parts(read_source(path), str(path))
    questions = [_question(position, text) for position, (_, text) in enumerate(asked, 1)]
    outcomes: dict[str, Outcome] = {}
    for number, line in _unwrapped(listed):
        place = Place(str(path), number)
        if outcome := _outcome(line, questions, place, report):
            if outcome.name in outcomes:
                report.error(f"the outcome '{outcome.name}' is listed twice", place)
            outcomes[outcome.name] = outcome
    report.stop_if_errors()
    title = " ".join(text for _, text in description) or None
    expertise = Expertise(questions, list(outcomes.values()), title=title)
    report.found(f"A Mini Expert System file: {expertise.counts}.")
    return expertise.model(report)


def _parts(text: str, file: str) -> tuple[Lines, Lines, Lines]:
    """Counted from the end, since a description may be empty or have paragraphs."""
    parts: list[Lines] = [[]]
    for number, line in enumerate(re.split(r"\r\n?|\n", text.rstrip("\x1a")), 1):
        if line.strip():
            parts[-1].append((number, tidy(line)))
        elif parts[-1]:
            parts.append([])
    parts = [part for part in parts if part]
    outcomes = parts.pop() if parts else []
    while len(parts) > 1 and all(_LOOKS_LIKE_OUTCOME.fullmatch(line) for _, line in _unwrapped(parts[-1])):
        outcomes[:0] = parts.pop()
    if not parts or len(parts[-1]) < 2:
        message = "expected a description, a caption over the questions, and the outcomes, parted by empty lines"
        raise KBError(Diagnostic(message, SheetPlace(file)))
    return [line for part in parts[:-1] for line in part], parts[-1], outcomes


def _unwrapped(lines: Lines) -> Lines:
    """A line of nothing but figures continues the one above, unless it is an outcome whose name is a number."""
    joined: Lines = []
    for number, line in lines:
        if joined and _FIGURES.fullmatch(line) and not (_is_whole(joined[-1][1]) and _is_numbered_outcome(line)):
            joined[-1] = joined[-1][0], f"{joined[-1][1].rstrip(', ')},{line.lstrip(',')}"
        else:
            joined.append((number, line))
    return joined


def _is_whole(line: str) -> bool:
    name, fields = _name_and_fields(line)
    return bool(name) and len(fields) % 3 == 1


def _is_numbered_outcome(line: str) -> bool:
    """Triples that break off after a Py have as many figures, but their third is no question number."""
    return _is_whole(line) and all(text.isdecimal() for text in _name_and_fields(line)[1][1::3])


def _question(position: int, text: str) -> Question:
    own = numbered(text)
    if own and own[0] == position:
        text = own[1]
    return Question(text, text)


def _outcome(line: str, questions: list[Question], place: Place, report: Report) -> Outcome | None:
    name, fields = _name_and_fields(line)
    if not name or len(fields) % 3 != 1:
        report.error("expected a name, a prior, and then a question number, Py and Pn for each triple", place)
        return None

    def probability(text: str, role: str) -> float:
        value = number_in(text)
        if value is None or not 0 <= value <= 1:
            report.error(f"{role} of '{name}' is '{text}', not a probability from 0 to 1", place)
        return value or 0

    outcome = Outcome(name, probability(fields[0], "the prior"))
    seen = set()
    for text, py, pn in zip(fields[1::3], fields[2::3], fields[3::3], strict=True):
        number = int(text) if text.isdecimal() and len(text) < 10 else 0
        if not 1 <= number <= len(questions):
            report.error(
                f"'{name}' names question {text}, but the file has {counted(len(questions), 'question')}", place
            )
            continue
        if number in seen:
            report.warning(f"'{name}' names question {number} twice, so its answer counts twice", place)
        seen.add(number)
        role = f"for question {number}"
        outcome.triples.append((questions[number - 1], probability(py, f"Py {role}"), probability(pn, f"Pn {role}")))
    return outcome


def _name_and_fields(line: str) -> tuple[str, list[str]]:
    """A name may hold commas: it runs up to the first number."""
    if match := _QUOTED_NAME.match(line):
        name, fields = match[1], line[match.end() :].split(",")
    else:
        pieces = line.split(",")
        first = next((at for at in range(1, len(pieces)) if number_in(pieces[at].strip()) is not None), len(pieces))
        name, fields = ",".join(pieces[:first]), pieces[first:]
    fields = [field.replace(" ", "") for field in fields]
    while fields and not fields[-1]:
        fields.pop()
    if len(fields) % 3 == 2 and fields[-1] == _END_OF_LIST:
        fields.pop()
    return name.strip(), fields


def write_mkb(model: m.Model, path: Path) -> list[str]:
    """Writes the file, and returns notes on what it does not carry."""
    questions = list(model.inputs.values())
    if reasons := _obstacles(model, questions):
        ending = "; export to .xlsx instead"
        raise KBError(Diagnostic(f"a .mkb file cannot hold {each}{ending}", SheetPlace(str(path))) for each in reasons)
    numbers: dict[m.Condition, int] = {m.Flag(each.name): number for number, each in enumerate(questions, 1)}
    lines = [tidy(model.title or ""), "", "Questions:"]
    for number, question in enumerate(questions, 1):
        text = tidy("".join(map(str, question.ask.parts)) if question.ask else "") or tidy(question.name)
        # A text that starts with its own number would lose it on the way back.
        lines.append(text if _question(number, text).text == text else f"{number}. {text}")
    lines.append("")
    for hypothesis in model.hypotheses:
        triples = (f", {numbers[t.evidence]},{_decimal(t.py)},{_decimal(t.pn)}" for t in hypothesis.triples)
        lines.append(f"{hypothesis.value},{_decimal(hypothesis.prior)}{''.join(triples)}")
    text = "\r\n".join(lines)
    notes = ["A .mkb file keeps the questions' texts but not their names, help, costs or labels, nor any tests."]
    data = text.encode(_ENCODING, "replace")
    if decode(data) != text:
        data = text.encode("utf-8-sig")
        notes.append("The text is not safe in Windows-1251, which Mini Expert System reads, so it is in UTF-8.")
    with replacing(path) as beside:
        beside.write_bytes(data)
    return notes


def _obstacles(model: m.Model, questions: list[m.Attribute]) -> list[str]:
    if not model.hypotheses:
        return ["a base without hypotheses"]
    goals = dict.fromkeys(hypothesis.attribute for hypothesis in model.hypotheses)
    flags = {m.Flag(question.name) for question in questions}
    names = [hypothesis.value for hypothesis in model.hypotheses]
    found = {
        "rules": [rule.name for rule in model.rules],
        "relations": list(model.relation),
        "facts": [fact.attribute for fact in model.facts],
        "defaults": [each.name for each in model.attributes if each.default is not None],
        "hypotheses for more than one attribute": list(goals) if len(goals) > 1 else [],
        "questions that are not yes or no": [each.name for each in questions if each.kind is not m.Kind.BOOLEAN],
        "questions that depend on other answers": [
            each.name
            for each in questions
            if each.ask_if or (each.ask and any(isinstance(part, m.Ref) for part in each.ask.parts))
        ],
        "evidence other than a plain question": [
            str(each.value)
            for each in model.hypotheses
            if any(t.when_true or t.evidence not in flags for t in each.triples)
        ],
        "outcomes whose names have a comma, a quote or odd spacing, or are not text": [
            str(name) for name in names if not isinstance(name, str) or not re.fullmatch(r'[^\s,"]+( [^\s,"]+)*', name)
        ],
    }
    reasons = [f"{what} ({quoted(which)})" for what, which in found.items() if which]
    return reasons if questions or reasons else ["a base without questions"]


def _decimal(number: float) -> str:
    return f"{Decimal(repr(number)).normalize():f}"
