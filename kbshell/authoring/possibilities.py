"""A quick, generous estimate of what each slot can come to hold. Whatever it rules out is truly impossible."""

from kbshell import model as m
from kbshell.engine.conditions import comparison_of
from kbshell.engine.plan import Clause, Decision, Plan

_BOTH = frozenset((True, False))


class Possibilities:
    """`values` has an entry only for a slot whose values can be listed: all others may hold anything."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.values: dict[int, set[m.Scalar]] = {}
        for step in plan.steps:
            found = {decision.index: self._values_of(decision) for decision in step.decisions}
            self.values |= {slot: values for slot, values in found.items() if values is not None}

    def truths(self, node: m.Condition | None) -> frozenset[bool]:
        """Which of true and false the condition can be. Unknown is not counted."""
        match node:
            case None:
                return frozenset((True,))
            case m.Not():
                return frozenset(not truth for truth in self.truths(node.operand))
            case m.And() | m.Or() | m.AtLeast():
                parts = [self.truths(operand) for operand in node.operands]
                needed = node.count if isinstance(node, m.AtLeast) else len(parts) if isinstance(node, m.And) else 1
                least = {True: needed, False: len(parts) - needed + 1}
                return frozenset(truth for truth in _BOTH if sum(truth in part for part in parts) >= least[truth])
            case m.Flag() | m.Has():
                return frozenset(map(bool, self.values.get(self._plan.reads(node)[0], _BOTH)))
            case m.Compare() | m.InValues() | m.InRange() | m.InGroup():
                holds, (subject, *others) = comparison_of(node, self._plan.model)
                constants = [other.value for other in others if isinstance(other, m.Constant)]
                if isinstance(subject, m.Ref) and len(constants) == len(others):
                    values = self.values.get(self._plan.slot(subject.attribute))
                    return _BOTH if values is None else frozenset(holds(value, *constants) for value in values)
        return _BOTH

    def bar_to_default(self, decision: Decision) -> Clause | None:
        """A clause that in every case either decides the slot or keeps it unknown."""
        for clause in decision.clauses:
            silences = clause.written and clause.constant != decision.default
            always_fires = clause.rule.condition is None and clause.constant is not None and not clause.siblings
            if always_fires or (silences and False not in self.truths(clause.rule.condition)):
                return clause
        return None

    def _values_of(self, decision: Decision) -> set[m.Scalar] | None:
        if decision.fact is not None:
            return {decision.fact}
        live = [clause for clause in decision.clauses if True in self.truths(clause.rule.condition)]
        constants = {clause.constant for clause in live}
        if decision.is_input or decision.is_total or decision.attribute is None or None in constants:
            return None
        constants |= {hypothesis.value for hypothesis in decision.hypotheses}
        if not self.bar_to_default(decision):
            constants.add(decision.default)
        return {constant for constant in constants if constant is not None}
