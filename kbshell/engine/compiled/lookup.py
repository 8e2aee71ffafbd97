"""A long table on the compiled route, which would take too long to write out."""

from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import UNCONCLUDED, State
from kbshell.engine.row_index import RowIndex, band_of


class Lookup:
    """Gives a slot its value and certainty, as the evaluator would. Only plain outcomes leave no record."""

    def __init__(self, evaluator: Evaluator, decision: ir.Decision, index: RowIndex) -> None:
        self._evaluator = evaluator
        self._decision = decision
        self._index = index
        self._valuation = evaluator.compiler.valuation
        self._columns = list(zip(map(evaluator.compiler.expression, index.subjects), index.marks, strict=True))
        self._operands = sorted({slot for subject in index.subjects for slot in subject.operands})

    def settle(self, step: ir.Step, state: State) -> None:
        if not self._is_settled(state):
            state.faults.clear()
            self._evaluator.settle(step, state)

    def _is_settled(self, state: State) -> bool:
        decision, index = self._decision, self._index
        try:
            for slot in self._operands:
                if state.certainties[slot] != 1:
                    return self._is_unknown(state)
            position = index.winner([band_of(marks, subject(state)) for subject, marks in self._columns])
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

    def _is_unknown(self, state: State) -> bool:
        """Whether guesses show that the unknown answers matter. The slot is then left as it stands."""
        index, certainties = self._index, state.certainties
        if any(certainties[slot] not in (0, 1) for slot in self._operands):
            return False
        bands = [
            band_of(marks, value(state)) if all(certainties[slot] for slot in subject.operands) else None
            for subject, (value, marks) in zip(index.subjects, self._columns, strict=True)
        ]
        sayings = set()
        for guess in index.guesses:
            position = index.winner([guess[at] if band is None else band for at, band in enumerate(bands)])
            sayings |= set() if position is None else {index.sayings[position]}
        return len(sayings) > 1
