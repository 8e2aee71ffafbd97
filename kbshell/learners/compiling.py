"""Turns a method's rule list into statements of the language, each with its record on the training rows."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np

from kbshell import model as m
from kbshell.learners.cases import class_values, engine_labels
from kbshell.learners.dataset import Dataset, Indices
from kbshell.learners.rules import RuleList, Test, deciders, without_idle_rules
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
        self._class_sizes: list[int] = data.class_counts().tolist()
        self._stem = re.sub(r"[\s\x00-/:-@\[-`{-\x7f]+", "_", self._target).strip("_") or "rule"
        self._with_gaps = {feature.name for feature in data.features if not feature.known.all()}
        self._condition = cache(lambda test: condition_of(test, data))

    def rules(self, rule_list: RuleList) -> Iterator[m.Rule]:
        rules, fallback = rule_list.rules, rule_list.fallback
        labels = np.array([*(rule.label for rule in rules), -1 if fallback is None else fallback])
        records = self._records(deciders(rules, self._data), labels)
        names = self._free_names(f"{self._stem}_{number}" for number in count(1))
        for place, rule in enumerate(rules):
            priority = 0 if rule_list.disjoint else len(rules) - place
            conclusion = self._conclusion(rule.label, records[place])
            condition = self._all(rule.tests)
            record = replace(records[place], skips=self._gaps_in(condition))
            yield m.Rule(next(names), condition, (conclusion,), priority, learned=record)
        if fallback is not None:
            yield self._fallback(fallback, None, records[-1], "no other learned rule applies")

    def with_hypotheses(self, rule_list: RuleList) -> m.Model:
        """A learned rule outranks hypotheses, so the fallback speaks only while they have no evidence at all."""
        assert rule_list.fallback is not None
        hypotheses = [
            m.Hypothesis(
                self._target,
                self._values[hypothesis.label],
                hypothesis.prior,
                tuple(m.Triple(self._condition(test), py, pn) for test, py, pn in hypothesis.triples),
            )
            for hypothesis in rule_list.hypotheses
        ]
        verdicts = engine_labels(replace(self._model, hypotheses=tuple(hypotheses)), self._data)
        classes = len(self._data.classes)
        records = self._records(verdicts % (classes + 1), np.append(np.arange(classes), rule_list.fallback))
        evidence = (node for triple in hypotheses[0].triples for node in m.walk(triple.evidence))
        read = dict.fromkeys(node.attribute for node in evidence if isinstance(node, m.Ref | m.Flag | m.Has))
        nothing_known = m.all_of([m.IsKnown(name, known=False) for name in read])
        return replace(
            self._model,
            rules=(self._fallback(rule_list.fallback, nothing_known, records[-1], "no evidence is known"),),
            hypotheses=tuple(
                replace(hypothesis, learned=records[plain.label])
                for hypothesis, plain in zip(hypotheses, rule_list.hypotheses, strict=True)
            ),
        )

    def _gaps_in(self, condition: m.Condition | None) -> tuple[str, ...]:
        """The columns that it tests and that had gaps, where the rows taught what to do without an answer."""
        tests = (node for node in m.walk(condition) if not isinstance(node, m.IsKnown)) if condition else ()
        names = (getattr(node, "attribute", None) for node in tests)
        return tuple(name for name in dict.fromkeys(names) if name in self._with_gaps)

    def _records(self, places: Indices, labels: Indices) -> list[m.Learned]:
        """`places` says which statement decided each row, and `labels` what each statement concludes."""
        decided = np.bincount(places, minlength=len(labels))
        right = np.bincount(places, labels[places] == self._data.labels, len(labels)).astype(np.intp)
        return [m.Learned(self._method, *pair) for pair in zip(right.tolist(), decided.tolist(), strict=True)]

    def _conclusion(self, label: int, record: m.Learned) -> m.Assign:
        """The certainty is Laplace's estimate, so that 2 right of 2 counts for less than 200 of 200.

        A rule that decided no row has only its class's share of the table to go on.
        """
        right, decided = record.right, record.decided
        if not decided:
            right, decided = self._class_sizes[label], len(self._data)
        certainty = min(max(round((right + 1) / (decided + 2), 2), 0.01), 0.99)
        return m.Assign(self._target, m.Constant(self._values[label]), certainty)

    def _fallback(self, label: int, condition: m.Condition | None, record: m.Learned, when: str) -> m.Rule:
        name = next(self._free_names(f"{self._stem}_fallback{'' if n == 1 else n}" for n in count(1)))
        conclusion = self._conclusion(label, record)
        return m.Rule(name, condition, (conclusion,), _FALLBACK_PRIORITY, f"Fallback: {when}.", record)

    def _all(self, tests: tuple[Test, ...]) -> m.Condition | None:
        parts = map(self._condition, tests)
        return m.all_of([term for part in parts for term in (part.operands if isinstance(part, m.And) else (part,))])

    def _free_names(self, names: Iterator[str]) -> Iterator[str]:
        return (name for name in names if name not in self._taken)
