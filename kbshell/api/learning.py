"""From a table of examples to a knowledge base."""

import math
from collections.abc import Callable, Collection, Hashable
from dataclasses import fields, replace
from functools import partial
from numbers import Integral
from pathlib import Path

import pandas as pd

from kbshell import model as m
from kbshell.api.bookkeeping import bookkeeping_columns
from kbshell.api.bundled import locate
from kbshell.api.examples import Examples, read_examples
from kbshell.api.facts import with_loaded_facts
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import Diagnostic, KBError
from kbshell.learners.clashes import clash_notes
from kbshell.learners.columns import Case
from kbshell.learners.compiling import compile_rules, declarations
from kbshell.learners.dataset import Dataset
from kbshell.learners.encoding import Headings, encode
from kbshell.learners.into import base as existing
from kbshell.learners.methods import METHODS, SILENT, Options, Reporter, method_named
from kbshell.learners.notes import Notes, listed
from kbshell.learners.validation import Validation, cross_validate
from kbshell.values import cell_text, read_value
from kbshell.values.names import attribute_matcher

Names = str | Collection[str]
Progress = Callable[[str, float, float | None], None]


class LearnedBase(KnowledgeBase):
    """A knowledge base like any other, with an account of its learning.

    `learned` holds the new rules and hypotheses, and `rows` counts the examples. `problems` names the cells that could
    not be read. `validation` is None unless folds were asked for.
    """

    target: str
    learned: tuple[m.Rule | m.Hypothesis, ...]
    rows: int
    problems: tuple[str, ...]
    validation: Validation | None


def learn(
    cases: Examples,
    target: str,
    method: str = "auto",
    *,
    prune: bool = False,
    positive: object = None,
    penalty: float | None = None,
    fitness: str | None = None,
    seed: int = 0,
    into: KnowledgeBase | str | Path | None = None,
    sheet: str | None = None,
    columns: Names | None = None,
    drop: Names = (),
    keep: Names = (),
    symbols: Names = (),
    numbers: Names = (),
    dates: Names = (),
    booleans: Names = (),
    case: Case | None = None,
    folds: int = 0,
    validation_seconds: float = math.inf,
    trace: Callable[[str], None] | None = None,
    progress: Progress | None = None,
) -> LearnedBase:
    """Induces rules for the `target` column of a DataFrame or a file. It writes no file.

    With `into`, the result is that base with the new rules in place of those learned earlier for the target. `trace` is
    called with each step of the working, and `progress` with the stage, the work done and the total.
    """
    options = Options(prune, None if positive is None else cell_text(positive), penalty, seed, fitness)
    _check(method, options, folds)
    old = _base(into)
    frame, notes = read_examples(cases, sheet, [str(target)] if into is None else _expected(old.model, str(target)))
    headings = Headings(frame, old.model)
    target = headings.find(target)
    base = existing.without_learned(old.model, target)
    kept = set(map(headings.find, (*_names(keep), *_names(columns or ()))))
    wanted = set(headings.heading if columns is None else kept) - set(map(headings.find, _names(drop)))
    used = _usable(frame, headings, target, base, wanted, kept, notes)
    data = encode(
        frame if into is None else existing.as_base_sees(frame, used, base, target, notes),
        target,
        base=base,
        drop=headings.heading.keys() - used.keys(),
        keep=kept,
        symbols=_names(symbols),
        numbers=_names(numbers),
        dates=_names(dates),
        booleans=_names(booleans),
        case=case,
        notes=notes,
    )
    if not data.features:
        reasons = (*notes.lines, f"the table has no column to learn {target} from")
        raise KBError(map(Diagnostic, reasons))
    notes.lines += clash_notes(data)
    options = replace(options, seed=int(seed), positive=_positive_class(positive, data))

    induce = method_named(method).load()
    rule_list = induce(data, options, Reporter(trace, progress and partial(progress, "Learning")))
    notes.lines += rule_list.notes
    model = compile_rules(rule_list, data, method, base)
    learned: tuple[m.Rule | m.Hypothesis, ...] = (*model.rules, *model.hypotheses)
    text = None
    if into is not None and learned:
        examples = frame.drop(columns=headings.heading[target]).iloc[data.rows - 1]
        model, text = _merged(old, base, model, data, examples, notes)
        learned = tuple(existing.learned_for(model, target))
    elif into is not None:
        model, text = old.model, old.text

    def fit(rows: Dataset) -> m.Model:
        return compile_rules(induce(rows, options, SILENT), rows, method, base)

    validation = None
    if folds and learned and len(data) > 1:
        reporter = Reporter(None, progress and partial(progress, "Cross-validating"))
        try:
            validation = cross_validate(data, fit, folds, validation_seconds, reporter)
        except KBError as error:
            notes.lines.append(f"Cross-validation stopped: {error}")
    kb = LearnedBase(model, text, path=old.path, notes=tuple(notes.lines))
    vars(kb).update(
        target=target, learned=learned, rows=len(data), problems=tuple(notes.problems), validation=validation
    )
    return kb


def _check(method: str, options: Options, folds: int) -> None:
    taken = (*method_named(method).options, "seed")
    for option in fields(options):
        if option.name not in taken and getattr(options, option.name) != option.default:
            if option.name == "prune" and method == "auto":
                continue  # It always prunes.
            users = [name for name, other in METHODS.items() if option.name in other.options]
            raise KBError(f"the option {option.name} is for {listed(users)}, not for {method}")
    if options.penalty is not None and not 0 < options.penalty < math.inf:
        raise KBError("the penalty must be a number above 0")
    if not isinstance(options.seed, Integral) or not 0 <= int(options.seed) < 2**32:
        raise KBError(f"the seed must be a whole number from 0 to {2**32 - 1}")
    if not isinstance(folds, Integral) or int(folds) < 0 or folds == 1:
        raise KBError("cross-validation takes 2 folds or more; 0 turns it off")


def _usable(
    frame: pd.DataFrame, headings: Headings, target: str, base: m.Model, wanted: set[str], kept: set[str], notes: Notes
) -> dict[str, Hashable]:
    """The wanted columns, less those that are known only once the answer is."""
    records = [name for name in bookkeeping_columns(frame, headings.heading, target, base) if name in wanted - kept]
    if records:
        notes.lines.append(f"Left out as a log's bookkeeping: {listed(records)}; --keep brings one back.")
    following = existing.following(base, target) & wanted
    if following:
        notes.lines.append(f"Left out {listed(sorted(following))}, which the base works out from {target}.")
    usable = wanted.difference(records, following)
    return {name: heading for name, heading in headings.heading.items() if name in usable}


def _names(names: Names) -> Collection[str]:
    return (names,) if isinstance(names, str) else names


def _positive_class(positive: object, data: Dataset) -> str | None:
    if positive is None:
        return None
    value = read_value(m.Attribute(data.target.name, data.target.kind, data.classes), positive)
    return ("yes" if value else "no") if isinstance(value, bool) else None if value is None else str(value)


def _expected(base: m.Model, target: str) -> m.Model:
    """A table of examples may have a column for any attribute, whose unit and type bear on how a workbook is read."""
    is_new = attribute_matcher(base.attributes)(target) is None
    return m.Model(attributes=(*base.attributes, *[m.Attribute(target, m.Kind.TEXT)] * is_new))


def _base(into: KnowledgeBase | str | Path | None) -> KnowledgeBase:
    """The base to learn into, with its text as its author wrote it."""
    if into is None:
        return KnowledgeBase(m.Model())
    from kbshell.language.includes import read_source

    if isinstance(into, KnowledgeBase):
        return _parsed(into.text, into.path)
    path = locate(into)
    return _parsed(read_source(path), path)


def _parsed(text: str, path: Path | None) -> KnowledgeBase:
    from kbshell.language.loader import parse_model

    return KnowledgeBase(with_loaded_facts(parse_model(text, _file(path))), text, path=path)


def _file(path: Path | None) -> str:
    return str(path or "<text>")


def _merged(
    old: KnowledgeBase, base: m.Model, learned: m.Model, data: Dataset, examples: pd.DataFrame, notes: Notes
) -> tuple[m.Model, str]:
    from kbshell.learners.into.text import edited_text

    target = data.target.name
    merged = existing.merge(base, declarations(data, base), existing.fitted(learned, base, target), target)
    text = edited_text(old.text, _file(old.path), old.model, merged, target)
    try:
        model = _parsed(text, old.path).model
    except KBError as error:
        heading = Diagnostic("the base would not load with the learned rules in it, so it was left alone:")
        raise KBError((heading, *error.diagnostics)) from None
    notes.lines += existing.change_notes(base, merged, target)
    notes.lines += existing.disagreements(merged, examples, data)
    return model, text
