"""From a table to encoded examples: which columns count, and as what."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from kbshell.diagnostics import KBError, counted, suggestion
from kbshell.learners.columns import Case, ExampleColumn
from kbshell.learners.dataset import Dataset, Feature
from kbshell.learners.identifiers import only_identifies
from kbshell.learners.notes import Notes, listed
from kbshell.model import Attribute, Kind, Model
from kbshell.values import cell_text, match_headings
from kbshell.values.names import attribute_matcher, name_matcher

MOST_CLASSES = 1000
_WORD_OF_KIND = {Kind.CHOICE: "symbols", Kind.NUMBER: "numbers", Kind.DATE: "dates", Kind.BOOLEAN: "yes or no"}


def encode(
    frame: pd.DataFrame,
    target: str,
    *,
    base: Model | None = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    symbols: Collection[str] = (),
    numbers: Collection[str] = (),
    dates: Collection[str] = (),
    booleans: Collection[str] = (),
    case: Case | None = None,
    notes: Notes | None = None,
) -> Dataset:
    """A column that the base declares is read as the base would. Any other is read as asked, or as it looks."""
    base, notes = base or Model(), notes or Notes()
    if case not in (None, "merge", "keep"):
        raise KBError(f"case is 'merge' or 'keep', not '{case}'")
    table = Headings(frame, base)
    target = table.find(target)
    asked = {Kind.CHOICE: symbols, Kind.NUMBER: numbers, Kind.DATE: dates, Kind.BOOLEAN: booleans}
    kinds = _asked_kinds(asked, table, base)
    dropped, kept = set(map(table.find, drop)), set(map(table.find, keep))
    classes = _classes(ExampleColumn(target, frame[table.heading[target]], notes), base, kinds.get(target), case)
    # The other cells of a row without a class, such as a caption or a note, must not bear on their columns' types.
    labelled = np.flatnonzero(classes.known)
    examples = frame if len(labelled) == len(frame) else frame.iloc[labelled]

    features: list[Feature] = []
    empty, identifiers = [], []
    for name, heading in table.heading.items():
        if name == target or name in dropped:
            continue
        column = ExampleColumn(name, examples[heading], notes)
        attribute = base.attribute.get(name) or Attribute(name, kinds.get(name) or column.kind())
        declared = name in base.attribute and attribute.kind is not Kind.TEXT
        read = _features(column, attribute, base, case)
        if not read[0].known.any():
            empty.append(name)
        elif not declared and name not in kept and only_identifies(read[0], labelled):
            identifiers += read
        else:
            features += read
    notes.lines += (f"Left out column {number}, which has no heading." for number in table.unnamed)
    if empty:
        notes.lines.append(f"Left out {listed(empty)}: no row has a value.")
    for feature in identifiers if features else ():
        job = "counts" if feature.numeric else "names"
        notes.lines.append(f"Left out {feature.name}, which only {job} the rows; --keep brings it back.")

    if unlabelled := len(frame) - len(labelled):
        notes.lines.append(f"Left out {counted(unlabelled, 'row')} with no {target}.")
    return Dataset(tuple(features or identifiers), classes.subset(labelled), labelled + 1, frame.index)


class Headings:
    """The attribute that each column stands for. `unnamed` are the numbers of those with a blank heading."""

    def __init__(self, frame: pd.DataFrame, base: Model) -> None:
        inputs, declared = match_headings(base, frame.columns), attribute_matcher(base.attributes)
        self.heading: dict[str, Hashable] = {}
        self.unnamed: list[int] = []
        self._names: dict[str, str] = {}
        for number, heading in enumerate(frame.columns, 1):
            # The engine knows a column by `str(heading)`, so the name must be spelt the same way.
            written = " ".join(cell_text(str(heading)).split())
            if not written:
                self.unnamed.append(number)
                continue
            name = inputs.get(heading) or declared(written) or written
            if name in self.heading:
                raise KBError(f"two columns stand for {name}; rename or remove one")
            self.heading[name] = heading
            self._names[written] = name
        self._names |= {name: name for name in self.heading}
        self._match = name_matcher(self._names)

    def find(self, text: object) -> str:
        found = self._match(str(text))
        if found is None:
            hint = suggestion(str(text), self._names) or f"; the table has {listed(self.heading, most=20) or 'none'}"
            raise KBError(f"there is no column '{text}'{hint}")
        return self._names[found]


def _asked_kinds(asked: dict[Kind, Collection[str]], table: Headings, base: Model) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    for kind, texts in asked.items():
        for name in map(table.find, texts):
            if kinds.setdefault(name, kind) is not kind:
                raise KBError(f"{name} cannot hold both {_WORD_OF_KIND[kinds[name]]} and {_WORD_OF_KIND[kind]}")
            if name in base.attribute and base.attribute[name].kind is not kind:
                raise KBError(f"the base declares what {name} holds; change its `attribute` line to retype it")
    return kinds


def _classes(column: ExampleColumn, base: Model, asked: Kind | None, case: Case | None) -> Feature:
    if asked in (Kind.NUMBER, Kind.DATE):
        raise KBError(f"{column.name} is the target, so its values are classes and not {_WORD_OF_KIND[asked]}")
    attribute = base.attribute.get(column.name)
    if attribute is None:
        attribute = Attribute(column.name, asked or (Kind.BOOLEAN if column.all_booleans else Kind.CHOICE))
    if attribute.kind is Kind.MANY:
        raise KBError(f"{column.name} may have many values at once, and a target has one")
    classes = column.symbols(attribute, case)
    if not classes.known.any():
        raise KBError(f"no row has a value for {column.name}, so there is nothing to learn from")
    if len(classes.values) > MOST_CLASSES:
        raise KBError(
            f"{column.name} has {len(classes.values):,} different values, and a target may have {MOST_CLASSES:,}; "
            "rules choose among classes, so sort a quantity into bands first"
        )
    return classes


def _features(column: ExampleColumn, attribute: Attribute, base: Model, case: Case | None) -> list[Feature]:
    if attribute.kind is Kind.MANY:
        return column.members(attribute)
    if attribute.kind.ordered:
        return [column.numbers(attribute)]
    feature = column.symbols(attribute, case)
    groups = tuple(
        (group.name, frozenset(map(feature.values.index, group.values)))
        for group in base.groups
        if group.attribute == attribute.name
    )
    return [replace(feature, groups=groups)]
