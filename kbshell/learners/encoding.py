"""From a table to encoded examples: which columns count, and as what."""

from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kbshell.diagnostics import Diagnostic, KBError, counted, suggestion
from kbshell.learners.columns import Case, ExampleColumn
from kbshell.learners.dataset import Dataset, Feature, Floats
from kbshell.learners.identifiers import only_identifies
from kbshell.learners.notes import Notes, listed
from kbshell.model import Attribute, Kind, Model
from kbshell.values import cell_text, match_headings
from kbshell.values.names import attribute_matcher, name_matcher

MOST_CLASSES = 1000
# A target is taken for an amount once it has more different numbers than these.
_FEWEST_AMOUNTS, _MOST_FRACTIONS, _MOST_CODES, _MOST_CODES_IF_NO_AMOUNTS = 8, 12, 26, 100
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
    weight: str | None = None,
    amounts: bool = False,
    notes: Notes | None = None,
) -> Dataset:
    """A column that the base declares is read as the base would. Any other is read as asked, or as it looks.

    The target may be read as numbers only if `amounts` can be learned.
    """
    base, notes = base or Model(), notes or Notes()
    if case not in (None, "merge", "keep"):
        raise KBError(f"case is 'merge' or 'keep', not '{case}'")
    table = Headings(frame, base)
    target = table.find(target)
    asked = {Kind.CHOICE: symbols, Kind.NUMBER: numbers, Kind.DATE: dates, Kind.BOOLEAN: booleans}
    kinds = _asked_kinds(asked, table, base)
    dropped, kept = set(map(table.find, drop)), set(map(table.find, keep))
    cells = frame[table.heading[target]]
    classes = _amounts(target, cells, base, kinds.get(target), amounts, notes)
    classes = classes or _classes(ExampleColumn(target, cells, notes), base, kinds.get(target), case)
    if not classes.known.any():
        raise KBError(f"no row has a value for {target}, so there is nothing to learn from")
    # The other cells of a row without a class, such as a caption or a note, must not bear on their columns' types.
    labelled, weights = np.flatnonzero(classes.known), None
    unlabelled = len(frame) - len(labelled)
    if weight is not None:
        if (weight := table.find(weight)) == target:
            raise KBError(f"{target} cannot be both the target and the weight")
        weights = read_weights(weight, frame[table.heading[weight]].iloc[labelled], notes)
        labelled, weights, dropped = labelled[weights > 0], weights[weights > 0], {*dropped, weight}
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

    if unlabelled:
        notes.lines.append(f"Left out {counted(unlabelled, 'row')} with no {target}.")
    return Dataset(tuple(features or identifiers), classes.subset(labelled), labelled + 1, frame.index, weights)


def read_weights(name: str, cells: "pd.Series[Any]", notes: Notes) -> Floats:
    quiet = replace(notes, problems=[])
    weights = ExampleColumn(name, cells, quiet).numbers(Attribute(name, Kind.NUMBER)).data
    if len(bad := np.flatnonzero(~((weights >= 0) & (weights < 1e100)))):
        message = f"{name} holds the weights, so each row needs a number there, of 0 or more"
        raise KBError(Diagnostic(message, notes.cell(cells.index[bad[0]], cells.name)))
    if not weights.any():
        raise KBError(f"every weight in {name} is zero")
    return weights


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
            declared = base.attribute[name].kind if name in base.attribute else kind
            if declared is not kind and not (declared.numeric and kind.numeric):
                raise KBError(f"the base declares what {name} holds; change its `attribute` line to retype it")
    return kinds


def _amounts(
    name: str, cells: "pd.Series[Any]", base: Model, asked: Kind | None, allowed: bool, notes: Notes
) -> Feature | None:
    """The target as numbers, if that was asked for, or if it has too many different ones for classes."""
    attribute = base.attribute.get(name, Attribute(name, Kind.NUMBER))
    if not attribute.kind.numeric or asked not in (None, Kind.NUMBER):
        return None
    trial = ExampleColumn(name, cells, replace(notes, lines=[], problems=[]))
    if not asked:
        if cells.nunique() < _FEWEST_AMOUNTS or not (name in base.attribute or trial.kind().numeric):
            return None
        numbers = trial.numbers(attribute).data
        distinct = np.unique(numbers[~np.isnan(numbers)])
        most = min(_MOST_CODES, len(cells) // 2) if allowed else _MOST_CODES_IF_NO_AMOUNTS
        if len(distinct) <= (min(most, _MOST_FRACTIONS) if allowed and (distinct % 1).any() else most):
            return None
        classes = "" if name in base.attribute else "; --symbol makes each a class"
        if allowed:
            notes.lines.append(f"Read {name} as an amount, since it has {len(distinct):,} different numbers{classes}.")
    if not allowed:
        raise KBError(
            f"{name} is an amount, and only auto and scorecard learn those; --symbol makes each number a class"
        )
    return ExampleColumn(name, cells, notes).numbers(attribute)


def _classes(column: ExampleColumn, base: Model, asked: Kind | None, case: Case | None) -> Feature:
    if asked is Kind.DATE:
        raise KBError(f"{column.name} is the target, so its values are classes or amounts, and not dates")
    attribute = base.attribute.get(column.name)
    if attribute is None:
        attribute = Attribute(column.name, asked or (Kind.BOOLEAN if column.all_booleans else Kind.CHOICE))
    if attribute.kind is Kind.MANY:
        raise KBError(f"{column.name} may have many values at once, and a target has one")
    classes = column.symbols(attribute, case)
    if len(classes.values) > MOST_CLASSES:
        raise KBError(
            f"{column.name} has {len(classes.values):,} different values, and a target may have {MOST_CLASSES:,}; "
            "if they are amounts, add --number"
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
