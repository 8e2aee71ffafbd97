"""How many models and test cases of the DMN Technology Compatibility Kit are right, refused and wrong.

Usage: python -m benchmarks.dmn_tck FOLDER
"""

import math
import re
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

import kbshell
from kbshell.feel.literals import Duration, temporal
from kbshell.feel.trees import Term
from kbshell.values.names import tidy

VERDICTS = RIGHT, REFUSED, WRONG = "right", "refused", "wrong"
INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"
# The kit writes many results to eight places, and its own runners allow as much.
TOLERANCE = 1e-8


def scalar(value: Element) -> object:
    kind, text = value.get(f"{INSTANCE}type", "").rpartition(":")[2], value.text or ""
    if value.get(f"{INSTANCE}nil") == "true":
        return None
    if kind in ("decimal", "double", "integer", "int", "long"):
        return float(text)
    if kind == "boolean":
        return text.strip() in ("true", "1")
    if kind in ("date", "time", "dateTime", "duration") and isinstance(term := temporal(text.strip()), Term):
        return term.raw.amount if isinstance(term.raw, Duration) else term.raw
    return text


def flat(node: Element, name: str) -> Iterator[tuple[str, object]]:
    """Each value in an input or an expected result, by its dotted name."""
    for component in node.findall("{*}component"):
        yield from flat(component, f"{name}.{tidy(component.get('name', ''))}")
    if (items := node.find("{*}list")) is not None:
        yield name, None if items.get(f"{INSTANCE}nil") else [entry(item) for item in items]
    elif (value := node.find("{*}value")) is not None:
        yield name, scalar(value)
    elif not len(node):
        yield name, None


def entry(item: Element) -> object:
    """A plain value, or a structure by the names of its components."""
    parts = {name.removeprefix("."): value for name, value in flat(item, "")}
    return parts.get("", parts)


def is_same(found: object, expected: object) -> bool:
    if isinstance(found, dict):
        # A base keeps a plain value as the one attribute of a thing.
        wanted = expected if isinstance(expected, dict) else dict.fromkeys(list(found)[:1], expected)
        return found.keys() == wanted.keys() and all(is_same(found[key], wanted[key]) for key in found)
    if isinstance(found, list) and isinstance(expected, list):
        return len(found) == len(expected) and all(map(is_same, found, expected))
    if isinstance(expected, list):
        return isinstance(found, frozenset | set | tuple) and Counter(found) == Counter(expected)
    if isinstance(expected, float) and isinstance(found, int | float) and not isinstance(found, bool):
        return math.isclose(found, expected, rel_tol=1e-12, abs_tol=TOLERANCE)
    if isinstance(expected, str | bool | date | time | datetime) and type(found) is not type(expected):
        return False
    return found == expected


def drop_shared_zone(case: Element) -> None:
    """A base has no time zones. Where all the times of a case are in one, they are given as its local times."""
    for kind in (":time", ":dateTime"):
        times = [each for each in case.iterfind(".//{*}value") if each.get(f"{INSTANCE}type", "").endswith(kind)]
        parts = [re.split(r"(?=Z$|[-+]\d\d:\d\d$)", (each.text or "").strip()) for each in times]
        if len({tuple(each[1:]) for each in parts}) == 1:
            for each, (local, *_) in zip(times, parts, strict=True):
                each.text = local


def verdict_on(kb: kbshell.KnowledgeBase, case: Element) -> tuple[str, str]:
    """An answer that is rejected, or a result that is unknown where DMN has a value, counts as refused."""
    if case.get("type", "decision") != "decision":
        return REFUSED, "it calls a knowledge model or a service directly"
    drop_shared_zone(case)
    given = {key: it for node in case.findall("{*}inputNode") for key, it in flat(node, tidy(node.get("name", "")))}
    try:
        result = kb.run({name: value for name, value in given.items() if name in kb.inputs and value is not None})
    except kbshell.KBError as error:
        return REFUSED, str(error)
    verdict, names = (RIGHT, ""), kb.model.attribute
    for node in case.findall("{*}resultNode"):
        expected = node.find("{*}expected")
        for name, value in flat(node if expected is None else expected, tidy(node.get("name", ""))):
            parts = [it for it in names if it.startswith(f"{name}.") or it.endswith(f"_item.{name}")]
            for each in [name] if name in names else parts or [name]:
                if each in names and is_same(result[each], value):
                    continue
                if each not in names or result[each] is not None:
                    return WRONG, f"{each} is {result[each] if each in names else 'missing'!r}, not {value!r}"
                verdict = REFUSED, f"{each} is unknown, not {value!r}"
    return verdict


def verdicts(tests: Path) -> tuple[Path, list[tuple[str, str]]]:
    """The model that a file of test cases names, and the verdict on each case with its reason."""
    root = ElementTree.parse(tests).getroot()
    cases, model = root.findall("{*}testCase"), tests.with_name((root.findtext("{*}modelName") or "?").strip())
    model = model if model.is_file() else tests.with_name(f"{tests.parent.name}.dmn")
    try:
        kb = kbshell.import_sheet(model)
    except kbshell.KBError as error:
        return model, [(REFUSED, error.diagnostics[0].message)] * len(cases)
    return model, [verdict_on(kb, case) for case in cases]


def main(folder: Path) -> int:
    by_model: dict[Path, list[tuple[str, str]]] = {}
    for model, found in map(verdicts, sorted(folder.rglob("*-test-*.xml"))):
        by_model.setdefault(model, []).extend(found)
    models, cases = Counter[str](), Counter[str]()
    for model, found in by_model.items():
        verdict, reason = max(found, key=lambda each: VERDICTS.index(each[0]), default=(RIGHT, ""))
        models[verdict] += 1
        cases.update(each for each, _ in found)
        if verdict != RIGHT:
            print(f"{verdict}: {model.stem}: {reason}")
    for title, counts in (("Models", models), ("Test cases", cases)):
        print(f"{title}: {', '.join(f'{counts[each]} {each}' for each in VERDICTS)}")
    return int(bool(cases[WRONG]) or not cases)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
