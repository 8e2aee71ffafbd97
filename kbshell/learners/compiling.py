"""Turns a method's rule list into statements of the language, each with its record on the training rows."""

from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cache
from itertools import count, groupby

import numpy as np

from kbshell import model as m
from kbshell.diagnostics import KBError
from kbshell.learners.cases import class_values, engine_labels
from kbshell.learners.chances import CardNames
from kbshell.learners.dataset import Dataset, Indices
from kbshell.learners.rules import Card, Item, RuleList, Test, deciders, units, without_idle_rules
from kbshell.learners.wording import condition_of

_FALLBACK_PRIORITY = -1


def declarations(data: Dataset, base: m.Model) -> tuple[m.Attribute, ...]:
    """The attribute of each column: the base's own, with any values that only the table has, or a new one."""
    attributes = {}
    for feature in (*data.features, data.target):
        attribute = base.attribute.get(feature.name, m.Attribute(feature.name, feature.kind))
        if attribute.kind is m.Kind.CHOICE:
            attribute = replace(attribute, values=tuple(dict.fromkeys((*attribute.values, *feature.values))))
        attributes[feature.name] = attribute
    return tuple(attributes.values())


def compile_rules(rule_list: RuleList, data: Dataset, method: str, base: m.Model) -> m.Model:
    """A base of the learned statements alone. Its attributes take a case's values as they come."""
    attributes = tuple(
        m.Attribute(it.name, it.kind, it.values, places=it.places, unit=it.unit) for it in declarations(data, base)
    )
    names = {attribute.name for attribute in attributes}
    groups = tuple(group for group in base.groups if group.attribute in names)
    model = m.Model(attributes=attributes, groups=groups, goals=(data.target.name,))
    compiler = _Compiler(data, method, model, base.rule)
    if rule_list.card:
        return compiler.with_card(rule_list.card, rule_list.fallback, base)
    if rule_list.hypotheses:
        return compiler.with_hypotheses(rule_list)
    if rule_list.fallback is not None and not rule_list.disjoint:
        rule_list = without_idle_rules(rule_list, data)
    return replace(model, rules=tuple(compiler.rules(rule_list)))


class _Compiler:
    def __init__(self, data: Dataset, method: str, model: m.Model, taken: Container[str]) -> None:
        self._data = data
        self._method = method
        self._model = model
        self._taken = taken
        self._target = data.target.name
        self._values = class_values(data, model.attribute[self._target])
        self._names = CardNames.of(self._target)
        self._stem = self._names.stem
        self._with_gaps = {feature.name for feature in data.features if not feature.known.all()}
        self._condition = cache(lambda test: condition_of(test, data))

    def rules(self, rule_list: RuleList) -> Iterator[m.Rule]:
        rules, fallback = rule_list.rules, rule_list.fallback
        labels = np.array([*(rule.label for rule in rules), -1 if fallback is None else fallback])
        records, certainties = self._records(deciders(rules, self._data), labels)
        names = self._free_names(f"{self._stem}_{number}" for number in count(1))
        for place, rule in enumerate(rules):
            priority = 0 if rule_list.disjoint else len(rules) - place
            conclusion = self._conclusion(rule.label, certainties[place])
            condition = self._all(rule.tests)
            record = replace(records[place], skips=self._gaps_in(condition))
            yield m.Rule(next(names), condition, (conclusion,), priority, learned=record)
        if fallback is not None:
            yield self._fallback(fallback, None, records[-1], certainties[-1], "no other learned rule applies")

    def with_hypotheses(self, rule_list: RuleList) -> m.Model:
        """A learned rule outranks hypotheses, so the fallback speaks only while they have no evidence at all."""
        assert rule_list.fallback is not None
        hypotheses = [
            m.Hypothesis(
                self._target,
                self._values[hypothesis.label],
                hypothesis.prior,
                tuple(m.Triple(self._condition(test), py, pn, once) for test, py, pn, once in hypothesis.triples),
            )
            for hypothesis in rule_list.hypotheses
        ]
        verdicts = engine_labels(replace(self._model, hypotheses=tuple(hypotheses)), self._data)
        classes = len(self._data.classes)
        records, certainties = self._records(
            verdicts % (classes + 1), np.append(np.arange(classes), rule_list.fallback)
        )
        evidence = (node for triple in hypotheses[0].triples for node in m.walk(triple.evidence))
        read = dict.fromkeys(node.attribute for node in evidence if isinstance(node, m.Ref | m.Flag | m.Has))
        nothing_known = m.all_of([m.IsKnown(name, known=False) for name in read])
        return replace(
            self._model,
            rules=(
                self._fallback(rule_list.fallback, nothing_known, records[-1], certainties[-1], "no evidence is known"),
            ),
            hypotheses=tuple(
                replace(hypothesis, learned=records[plain.label])
                for hypothesis, plain in zip(hypotheses, rule_list.hypotheses, strict=True)
            ),
        )

    def with_card(self, card: Card, fallback: int | None, base: m.Model) -> m.Model:
        """The items add to a total of their own, so that written rules for the target can stand above them."""
        data, (_, total, probability) = self._data, self._names
        taken = {*base.attribute, *self._model.attribute, *(table.name for table in base.tables)}
        if clash := taken.intersection([total] if fallback is None else [total, probability]):
            raise KBError(f"the rules need the name {min(clash)}, which is taken; rename or drop that")
        counts = [units(item, data) for item, _ in card.items]
        totals = sum((points * each for (_, points), each in zip(card.items, counts, strict=True)), np.zeros(len(data)))
        if fallback is None:
            amounts = data.target.data
            right = abs(card.start + totals - amounts) <= abs(amounts.mean() - amounts)
        names, rules = self._free_names(f"{self._stem}_{number}" for number in count(1)), []
        for (item, points), each in zip(card.items, counts, strict=True):
            if fallback is not None:
                right = (data.labels == card.label) == (points > 0)
            condition, amount = self._all(item.tests), self._amount(item, points)
            skips = dict.fromkeys(self._gaps_in(condition) + self._gaps_in(amount))
            record = m.Learned(self._method, int(right[each != 0].sum()), int(np.count_nonzero(each)), tuple(skips))
            rules.append(m.Rule(next(names), condition, (m.Add(total, amount),), learned=record))
        name = next(self._free_names(f"{self._stem}_total{'' if n == 1 else n}" for n in count(1)))
        if fallback is None:
            record = m.Learned(self._method, int(right.sum()), len(data))
            value = self._within_range(m.Ref(total), base) if rules else m.Constant(_plain(card.start))
            if base.attribute.get(self._target, data.target).kind is m.Kind.INTEGER:
                value = m.Call("round", (value,))
            added = [m.Attribute(total, m.Kind.NUMBER, default=_plain(card.start))] * bool(rules)
            rules.append(m.Rule(name, None, (m.Assign(self._target, value),), learned=record))
            return replace(self._model, attributes=(*self._model.attributes, *added), rules=tuple(rules))
        records, certainties = self._records((totals < card.cut) * 1, np.array([card.label, fallback]))
        enough = m.Compare(m.Ref(total), ">=", m.Constant(card.cut))
        rules.append(m.Rule(name, enough, (self._conclusion(card.label, certainties[0]),), learned=records[0]))
        rules.append(self._fallback(fallback, None, records[1], certainties[1], f"the total is under {card.cut}"))
        meaning = f"The probability that {self._target} is {data.classes[card.label]}."
        added = [m.Attribute(total, m.Kind.INTEGER), m.Attribute(probability, m.Kind.NUMBER, help=meaning)]
        table = m.Table(probability, "unique", (m.Ref(total),), (probability,), tuple(_rows(card, m.Ref(total))))
        return replace(self._model, attributes=(*self._model.attributes, *added), rules=tuple(rules), tables=(table,))

    def _amount(self, item: Item, points: float) -> m.Expression:
        if item.per is None:
            return m.Constant(_plain(points))
        column: m.Expression = m.Ref(self._data.features[item.per].name)
        if item.zero:
            column = m.Arithmetic((column, m.Constant(_plain(abs(item.zero)))), ("-" if item.zero > 0 else "+",))
        return m.Arithmetic((m.Constant(_plain(points)), column), ("*",))

    def _within_range(self, value: m.Expression, base: m.Model) -> m.Expression:
        """Within the declared range, and not below 0 if no example is."""
        declared = base.attribute.get(self._target, m.Attribute("", m.Kind.NUMBER))
        low = 0 if declared.low is None and self._data.target.data.min() >= 0 else declared.low
        for function, end in (("max", low), ("min", declared.high)):
            value = value if end is None else m.Call(function, (value, m.Constant(end)))
        return value

    def _gaps_in(self, condition: m.Node | None) -> tuple[str, ...]:
        """The columns that it tests and that had gaps, where the rows taught what to do without an answer."""
        tests = (node for node in m.walk(condition) if not isinstance(node, m.IsKnown)) if condition else ()
        names = (getattr(node, "attribute", None) for node in tests)
        return tuple(name for name in dict.fromkeys(names) if name in self._with_gaps)

    def _records(self, places: Indices, labels: Indices) -> tuple[list[m.Learned], list[float]]:
        """`places` says which statement decided each row, and `labels` what each statement concludes.

        A certainty is Laplace's estimate, so that 2 right of 2 counts for less than 200 of 200. A statement that
        decided no row has only its class's share of the table to go on.
        """
        data = self._data
        is_right, weights = labels[places] == data.labels, data.row_weights / min(1, data.row_weights.mean())
        right, decided, weight_right, weight = (
            np.bincount(places, each, len(labels)) for each in (is_right, None, is_right * weights, weights)
        )
        shares = np.append(np.bincount(data.labels, weights, len(data.classes)), 0)[labels]
        chances = np.where(decided, (weight_right + 1) / (weight + 2), (shares + 1) / (weights.sum() + 2))
        return (
            [m.Learned(self._method, int(pair[0]), int(pair[1])) for pair in zip(right, decided, strict=True)],
            [round(chance, 2 if 0.01 <= chance <= 0.99 else 3) for chance in chances.clip(0.001, 0.999).tolist()],
        )

    def _conclusion(self, label: int, certainty: float) -> m.Assign:
        return m.Assign(self._target, m.Constant(self._values[label]), certainty)

    def _fallback(
        self, label: int, condition: m.Condition | None, record: m.Learned, certainty: float, when: str
    ) -> m.Rule:
        name = next(self._free_names(f"{self._stem}_fallback{'' if n == 1 else n}" for n in count(1)))
        conclusion = self._conclusion(label, certainty)
        return m.Rule(name, condition, (conclusion,), _FALLBACK_PRIORITY, f"Fallback: {when}.", record)

    def _all(self, tests: tuple[Test, ...]) -> m.Condition | None:
        parts = map(self._condition, tests)
        return m.all_of([term for part in parts for term in m.conjuncts(part)])

    def _free_names(self, names: Iterator[str]) -> Iterator[str]:
        return (name for name in names if name not in self._taken)


def _rows(card: Card, total: m.Ref) -> Iterator[m.TableRow]:
    """A row also takes any totals below it that no example could reach, and the last takes those above."""
    runs = [max(run) for _, run in groupby(card.chances, lambda pair: pair[1])]
    for place, (points, chance) in enumerate(runs):
        low, high = m.Constant(runs[place - 1][0] + 1), m.Constant(points)
        test: m.Condition | None = m.Compare(total, "=", low) if low == high else m.InRange(total, low, high)
        if place in (0, len(runs) - 1):
            test = m.Compare(total, ">=", low) if place else m.Compare(total, "<=", high) if runs[1:] else None
        yield m.TableRow((test,), (m.Constant(chance),))


def _plain(number: float) -> float:
    return int(number) if float(number).is_integer() and abs(number) < 1e15 else float(number)
