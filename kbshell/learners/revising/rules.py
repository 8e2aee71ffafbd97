"""Changes to rules: an exception above one, another conclusion, a condition more or fewer, or no such rule at all."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import floor, log

import numpy as np

from kbshell import model as m
from kbshell.language.writer import write_conclusion, write_condition
from kbshell.learners.auto.finishing import worded
from kbshell.learners.auto.search import Search
from kbshell.learners.auto.thresholds import exact, rounded, with_moved_cuts
from kbshell.learners.bitsets import bits_of
from kbshell.learners.cases import all_rules, conclusions, decided, fired
from kbshell.learners.chances import CardNames
from kbshell.learners.dataset import Mask
from kbshell.learners.revising.trial import Proposal, Trial, swapped, with_row
from kbshell.learners.rules import AtLeast, Threshold, Unknown, covered
from kbshell.learners.wording import condition_of

# No change to fewer rows than this can stand out from chance.
FEWEST_MENDED = 5
_MOST_VALUES = 12
_MOST_TESTS = 4
_ROWS_FOR_A_TEST = 2
_FOR_A_NEW_RULE = 4


def edited_rules(trial: Trial, model: m.Model, rows: Mask) -> Iterator[Proposal]:
    rules, right = list(filter(trial.may_change, trial.rules(model))), trial.right(model)

    def tried(changed: m.Model, summary: str, price: float = 1) -> Proposal:
        return Proposal(changed, summary, trial.price + price, trial.right(changed))

    for rule, firing in zip(rules, fired(model, trial.cases, rules), strict=True):
        parts = m.conjuncts(rule.condition)
        for part in parts if parts[1:] and not rule.row and not _has_variables(rule) else ():
            shorter = replace(rule, condition=m.all_of([other for other in parts if other is not part]))
            yield tried(swapped(model, rule, shorter), f"Drop the condition {write_condition(part)} from {rule.name}")
        if np.count_nonzero(rows & firing & ~right) < FEWEST_MENDED:
            continue
        for conclusion in rule.conclusions:
            if isinstance(conclusion, m.Add) and isinstance(conclusion.expression, m.Constant):
                for amount in _amounts_near(conclusion.expression.value):
                    yield tried(*_concluding(model, rule, conclusion, amount), price=2)
        if rule.row:
            continue
        without = trial.right(swapped(model, rule))
        yield tried(swapped(model, rule), f"Delete {rule.name}")
        if found := _marking(trial, rows & firing & right & ~without, rows & firing & without & ~right):
            added, price, passing = found
            narrower = swapped(model, rule, replace(rule, condition=m.all_of([*parts, *added])))
            summary = f"Add the condition {' and '.join(map(write_condition, added))} to {rule.name}"
            yield Proposal(narrower, summary, price, np.where(passing, right, without), invents=True)


def exceptions(trial: Trial, model: m.Model, rows: Mask) -> Iterator[Proposal]:
    """For each value of each attribute, one run tells which rows would be right if it had that value."""
    right = trial.right(model)
    assigned = [(rule, it) for rule in trial.rules(model) for it in rule.conclusions if isinstance(it, m.Assign)]
    for name in dict.fromkeys(it.attribute for _, it in assigned if it.attribute in trial.names):
        verdicts = conclusions(model, trial.cases, [name])[name]
        written = [(rule, own) for rule, own in decided(model, trial.cases, name, verdicts) if not rule.learned]
        ranks = sorted({rule.priority for rule, _ in written})
        # Each scope has a rule to stand above and take its condition from, if any, a priority, and its rows.
        scopes: list[tuple[m.Rule | None, int, Mask]] = [
            (rule, priority, own) for rule, own in written for priority in sorted({rule.priority + 1, ranks[-1] + 1})
        ]
        for priority in (ranks[0] - 1, *(rank + 1 for rank in ranks)):
            scopes.append(
                (None, priority, ~np.any([~rows, *(own for it, own in written if it.priority >= priority)], 0))
            )
        constants = [it.expression for _, it in assigned if it.attribute == name]
        for value in _values(trial, model.attribute[name], constants, rows & ~right):
            conclusion = m.Assign(name, m.Constant(value))
            always = m.Rule("\n", None, (conclusion,), ranks[-1] + 1)
            given = trial.right(replace(model, rules=(*model.rules, always)))
            good, bad = rows & given & ~right, rows & right & ~given
            for rule, own in written:
                old = next(it for it in rule.conclusions if m.target(it) == name)
                if isinstance(old, m.Assign) and isinstance(old.expression, m.Constant) and trial.may_change(rule):
                    yield Proposal(*_concluding(model, rule, old, value), trial.price + 1, np.where(own, given, right))
            for above, priority, own in scopes:
                if found := _marking(trial, own & good, own & bad):
                    added, price, passing = found
                    condition = m.all_of([*m.conjuncts(above.condition if above else None), *added])
                    new = m.Rule(_new_name(model, above, name), condition, (conclusion,), priority)
                    # Rules of one rank may conflict on cases that the examples lack.
                    price += _FOR_A_NEW_RULE + 0.5 * (priority in ranks) + 0.25 * (above is not None)
                    expected = np.where(own & passing, given, right)
                    yield Proposal(*_with_exception(model, new, above), price, expected, invents=True)


def _marking(trial: Trial, good: Mask, bad: Mask) -> tuple[list[m.Condition], float, Mask] | None:
    """Conditions that hold on the good rows and not on the bad, their price, and the rows where they hold."""
    if np.count_nonzero(good) < FEWEST_MENDED or not bad.any() or (pool := trial.pool) is None:
        return None
    data = pool.data
    draft = Search(pool, 0, bits_of(good), bits_of(bad), _merit, room=_MOST_TESTS, voters=0).find()
    if draft is None:
        return None
    whole = AtLeast(draft.needed, tuple(pool.tests[place] for place in draft.tests))
    for move in (exact, rounded):
        whole = with_moved_cuts(whole, good, bad, data, move)
    tests = tuple(
        replace(test, value=floor(test.value))
        if isinstance(test, Threshold) and data.features[test.column].kind is m.Kind.INTEGER
        else test
        for test in worded(whole, data)
    )
    # Without a guard, a missing answer would hold back the rules that decide such a case today.
    columns = dict.fromkeys(getattr(test, "column", 0) for test in tests if not isinstance(test, Unknown))
    guards = tuple(Unknown(column, negated=True) for column in columns if not data.features[column].known.all())
    conditions = [condition_of(test, data) for test in dict.fromkeys(guards + tests)]
    return conditions, trial.price + 1 + len(draft.tests) * log(len(pool.tests) + 30), covered(tests, data)


def _merit(good: float, bad: float, size: float) -> float:
    return good - bad - _ROWS_FOR_A_TEST * size


def _values(trial: Trial, attribute: m.Attribute, concluded: list[m.Expression], wrong: Mask) -> list[m.Scalar]:
    if attribute.name == trial.target:
        sizes = np.bincount(trial.answers.codes[wrong], minlength=1)
        codes = (code for code in np.argsort(-sizes, kind="stable") if sizes[code] >= FEWEST_MENDED)
        wanted = [trial.answers.values[code] for code in codes]
        values = [it for it in wanted if isinstance(it, m.Scalar) and it in (attribute.values or wanted)]
    else:
        values = [True, False] if attribute.kind is m.Kind.BOOLEAN else list(attribute.values)
        values = list(dict.fromkeys([*(it.value for it in concluded if isinstance(it, m.Constant)), *values]))
    return [int(it) if isinstance(it, float) and it.is_integer() else it for it in values[:_MOST_VALUES]]


def _amounts_near(amount: m.Scalar) -> list[float]:
    assert isinstance(amount, int | float)
    step = 10 ** (len(str(int(abs(amount)))) - 1)
    steps = (*range(-5, 6), *(step * times for times in range(-5, 6)), *(step * times // 2 for times in (-3, -1, 1, 3)))
    return [it for it in dict.fromkeys((*(round(amount + by, 9) for by in steps), -amount)) if it not in (0, amount)]


def _concluding(model: m.Model, rule: m.Rule, old: m.Assign | m.Add, value: m.Scalar) -> tuple[m.Model, str]:
    new = replace(old, expression=m.Constant(value))
    summary = f"Change the conclusion of {rule.name} from {write_conclusion(old)} to {write_conclusion(new)}"

    def changed(table: m.Table, row: m.TableRow) -> m.TableRow:
        cells = zip(table.outputs, row.values, strict=True)
        return replace(row, values=tuple(new.expression if name == old.attribute else cell for name, cell in cells))

    if rule.row:
        return with_row(model, rule.row, changed), summary
    others = tuple(new if it is old else it for it in rule.conclusions)
    return swapped(model, rule, replace(rule, conclusions=others)), summary


def _with_exception(model: m.Model, new: m.Rule, above: m.Rule | None) -> tuple[m.Model, str]:
    assert new.condition
    what = f"if {write_condition(new.condition)} then {write_conclusion(new.conclusions[0])}"
    summary = f"Add an exception above {above.name}: {what}" if above else f"Add a rule: {what}"
    if above is None or above.row:
        return replace(model, rules=(*model.rules, new)), summary
    return swapped(model, above, new, above), summary


def _new_name(model: m.Model, above: m.Rule | None, attribute: str) -> str:
    stem, taken = CardNames.of(above.name if above else attribute).stem, {rule.name for rule in all_rules(model)}
    return next(name for n in count(1) if (name := f"{stem}_exception{'' if n == 1 else n}") not in taken)


def _has_variables(rule: m.Rule) -> bool:
    return rule.condition is not None and m.contains(rule.condition, m.Variable)
