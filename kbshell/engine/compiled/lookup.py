"""A long table on the compiled route, which would take too long to write out."""

from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import UNCONCLUDED, State
from kbshell.engine.row_index import RowIndex


class Lookup:
    """Gives a slot its value and certainty, as the evaluator would. Only plain outcomes leave no record."""

    def __init__(self, evaluator: Evaluator, decision: ir.Decision, index: RowIndex) -> None:
        self._evaluator = evaluator
        self._decision = decision
        self._index = index
        self._valuation = evaluator.compiler.valuation
        self._subjects = list(map(evaluator.compiler.expression, index.subjects))
        self._operands = sorted({slot for subject in index.subjects for slot in subject.operands})

    def settle(self, step: ir.Step, state: State) -> None:
        if not self._is_settled(state):
            state.faults.clear()
            self._evaluator.settle(step, state)

    def _is_settled(self, state: State) -> bool:
        decision, index = self._decision, self._index
        for slot in self._operands:
            if state.certainties[slot] != 1:
                return False
        try:
            position = index.winner([subject(state) for subject in self._subjects])
        except Fault:
            return False
        if position is None:
            return False
        if position == index.nothing:
            value, certainty = decision.default, UNCONCLUDED if decision.default is None else 1.0
        elif (clause := decision.clauses[position]).computed:
            outcomes = [self._valuation(node)(state) for node in clause.computed]
            if state.faults or any(certainty <= 0 for _, certainty in outcomes):
                return False
            value, certainty = outcomes[0] if clause.constant is None else (clause.constant, 1.0)
        else:
            value, certainty = clause.constant, 1.0
        state.values[decision.index], state.certainties[decision.index] = value, certainty
        return True
