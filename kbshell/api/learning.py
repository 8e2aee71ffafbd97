"""From a table of examples to a knowledge base."""

import math
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from difflib import unified_diff
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from kbshell import model as m
from kbshell.api.bookkeeping import bookkeeping_columns
from kbshell.api.bundled import locate
from kbshell.api.examples import Examples, as_run_reads, read_examples
from kbshell.api.facts import with_loaded_facts
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import Diagnostic, KBError, counted
from kbshell.learners.cases import class_values
from kbshell.learners.clashes import clash_notes
from kbshell.learners.columns import Case
from kbshell.learners.compiling import compile_rules, declarations
from kbshell.learners.dataset import Dataset
from kbshell.learners.encoding import Headings, encode
from kbshell.learners.into import base as existing
from kbshell.learners.measures import Score
from kbshell.learners.methods import METHODS, SILENT, Options, Reporter, method_named
from kbshell.learners.notes import Notes, listed
from kbshell.learners.rules import RuleList
from kbshell.learners.scoring import read_costs
from kbshell.learners.validation import Folds, Validation, cross_validate
from kbshell.learners.weights import repeated, with_costs
from kbshell.values import cell_text, read_value
from kbshell.values.names import attribute_matcher

if TYPE_CHECKING:
    from kbshell.learners.revising import Revision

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


class RevisedBase(LearnedBase):
    """A base as the examples would have it. `diff` shows the `revisions` in its text.

    `before` scores the unrevised base on the rows that `validation` scores.
    """

    revisions: "tuple[Revision, ...]"
    diff: str
    before: Score | None


def learn(
    cases: Examples,
    target: str,
    method: str = "auto",
    *,
    prune: bool = False,
    positive: object = None,
    penalty: float | None = None,
    fitness: str | None = None,
    balance: bool = False,
    costs: Mapping[Any, float] | None = None,
    weight: str | None = None,
    max_conditions: int | None = None,
    seed: int = 0,
    into: KnowledgeBase | str | Path | None = None,
    revise: bool = False,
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

    With `into`, the result is that base with the new rules in place of those learned earlier for the target. With
    `revise` too, it is that base with the least changes to its written knowledge that the examples call for. `trace` is
    called with each step of the working, and `progress` with the stage, the work done and the total.
    """
    options = Options(prune, None if positive is None else cell_text(positive), penalty, seed, fitness)
    options = replace(options, balance=balance, weight=weight, max_conditions=max_conditions)
    _check(method, replace(options, costs=(("", 1.0),) * bool(costs)), folds)
    if revise and (into is None or method != "auto" or costs or options != Options(seed=seed)):
        raise KBError("revising needs a base to go into, and takes no method, costs, weights or budget")
    old = _base(into)
    if old.model.lists:
        raise KBError("a base with lists cannot be learned into or revised; learn into a new file, and include that")
    frame, notes = read_examples(cases, sheet, [str(target)] if into is None else _expected(old.model, str(target)))
    headings = Headings(frame, old.model)
    target = headings.find(target)
    if revise and target not in old.model.concluded:
        raise KBError(f"nothing in the base concludes {target}, so there is nothing to revise")
    base = old.model if revise else existing.without_learned(old.model, target)
    kept = set(map(headings.find, (*_names(keep), *_names(columns or ()))))
    wanted = set(headings.heading if columns is None else kept) - set(map(headings.find, _names(drop)))
    wanted -= base.concluded if revise else set()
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
        weight=weight,
        amounts=method_named(method).learns_amounts,
        notes=notes,
    )

    def reporter(stage: str, trace: Callable[[str], None] | None = None) -> Reporter:
        return Reporter(trace, progress and partial(progress, stage))

    examples = frame.drop(columns=headings.heading[target]).iloc[data.rows - 1] if into is not None else frame
    parts = Folds(data, folds, validation_seconds, reporter("Cross-validating")) if folds and len(data) > 1 else None
    if revise:
        return _revised(old, as_run_reads(examples, base, notes), data, parts, notes, reporter("Revising", trace))
    if not data.features:
        reasons = (*notes.lines, f"the table has no column to learn {target} from")
        raise KBError(map(Diagnostic, reasons))
    if data.target.numeric and (balance or costs or positive is not None):
        raise KBError(f"{target} is an amount, and has no classes to favour; --weight makes some rows count for more")
    notes.lines += () if data.target.numeric else clash_notes(data)
    goal = next(attribute for attribute in declarations(data, base) if attribute.name == target)
    cost_of = read_costs(costs or {}, goal)
    options = replace(
        options,
        seed=int(seed),
        positive=None if positive is None else _class_named(positive, data, goal),
        costs=tuple((_class_named(value, data, goal), cost) for value, cost in cost_of.items()),
        keep=frozenset(kept),
    )

    rule_list = _induce(method, data, options, reporter("Learning", trace))
    notes.lines += rule_list.notes
    model = compile_rules(rule_list, data, method, base)
    learned: tuple[m.Rule | m.Hypothesis, ...] = (*model.rules, *model.hypotheses)
    text = None
    if into is not None and learned:
        model, text = _merged(old, base, model, data, examples, notes)
        learned = tuple(it for it in existing.learned_for(model, target) if isinstance(it, m.Rule | m.Hypothesis))
    elif into is not None:
        model, text = old.model, old.text

    def fit(rows: Dataset) -> m.Model:
        return compile_rules(_induce(method, rows, options, SILENT), rows, method, base)

    validation = None
    if parts and learned:
        try:
            validation = cross_validate(data, goal, fit, parts, cost_of)
        except KBError as error:
            notes.lines.append(f"Cross-validation stopped: {error}")
    kb = LearnedBase(model, text, path=old.path, notes=tuple(notes.lines))
    vars(kb).update(
        target=target, learned=learned, rows=len(data), problems=tuple(notes.problems), validation=validation
    )
    return kb


def _induce(name: str, data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    method = method_named("scorecard" if data.target.numeric else name)
    if method.only_counts:
        data, options = repeated(with_costs(data, options)), replace(options, balance=False, costs=())
    return method.load()(data, options, reporter)


def _check(method: str, options: Options, folds: int) -> None:
    taken = (*method_named(method).options, "seed")
    for option in fields(options):
        if option.name not in taken and getattr(options, option.name) != option.default:
            if option.name == "prune" and method == "auto":
                continue  # It always prunes.
            users = [name for name, other in METHODS.items() if option.name in other.options]
            raise KBError(f"the option {option.name} is for {listed(users, most=10)}, not for {method}")
    if options.penalty is not None and not 0 < options.penalty < math.inf:
        raise KBError("the penalty must be a number above 0")
    most = options.max_conditions
    if most is not None and (not isinstance(most, Integral) or int(most) < 1):
        raise KBError("max_conditions must be a whole number, of 1 or more")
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


def _class_named(text: object, data: Dataset, goal: m.Attribute) -> str:
    spelling_of: dict[object, str] = dict(zip(class_values(data, goal), data.classes, strict=True))
    if (value := read_value(goal, text)) not in spelling_of:
        raise KBError(f"no row has '{cell_text(text)}' for {goal.name}")
    return spelling_of[value]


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


def _revised(
    old: KnowledgeBase, cases: pd.DataFrame, data: Dataset, folds: Folds | None, notes: Notes, reporter: Reporter
) -> RevisedBase:
    from kbshell.learners import revising
    from kbshell.learners.revising.trial import Trial

    base, file, target = old.model, _file(old.path), data.target.name
    new = tuple(attribute for attribute in declarations(data, base) if attribute.name not in base.attribute)
    cases = cases.astype({name: "category" for name, kind in cases.dtypes.items() if isinstance(kind, pd.StringDtype)})
    trial = Trial(replace(base, attributes=(*base.attributes, *new)), file, cases, data)
    rows = revising.judged_rows(trial)
    if not rows.all():
        notes.lines.append(f"Passed over {counted(int((~rows).sum()), 'row')} that the base needs more answers for.")
    notes.problems += existing.strangers(data, base)
    model, revisions = revising.revise(trial, rows, reporter)
    if len(revisions) == revising.MOST_CHANGES:
        notes.lines.append(f"Stopped at {len(revisions)} changes; revise again for more.")
    if not all(map(trial.may_change, trial.rules(base))):
        notes.lines.append("Rules in other files were left alone.")
    read = {
        getattr(node, "attribute", None) for rule in model.rules if rule.condition for node in m.walk(rule.condition)
    }
    model = replace(model, attributes=(*base.attributes, *(attribute for attribute in new if attribute.name in read)))
    revised = _with_revisions(old, model) if revisions else old
    before, validation = revising.cross_validate(trial, rows, folds) if folds and revisions else (None, None)
    lines = unified_diff(old.text.splitlines(), revised.text.splitlines(), file, f"{file} (revised)", lineterm="")
    kb = RevisedBase(revised.model, revised.text, path=old.path, notes=tuple(notes.lines))
    vars(kb).update(target=target, learned=(), rows=len(data), problems=tuple(notes.problems), validation=validation)
    vars(kb).update(revisions=tuple(revisions), diff="\n".join(lines), before=before)
    return kb


def _with_revisions(old: KnowledgeBase, model: m.Model) -> KnowledgeBase:
    """The text must read back as the very base that was judged."""
    from kbshell.learners.revising.text import revised_text

    with suppress(KBError):
        kept = _parsed(revised_text(old.text, _file(old.path), old.model, model, keep_layout=True), old.path)
        if all(
            set(getattr(kept.model, kind)) == set(getattr(model, kind)) for kind in ("rules", "tables", "hypotheses")
        ):
            return kept
    try:
        return _parsed(revised_text(old.text, _file(old.path), old.model, model, keep_layout=False), old.path)
    except KBError as error:
        raise KBError((Diagnostic("the base would not load with its revisions:"), *error.diagnostics)) from None
