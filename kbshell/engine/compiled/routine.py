"""A whole plan as one Python function, for the cases that have gaps or doubts, or have none.

It writes out the plain ways of deciding a slot. Rival values go to the reference's `decide`, and a step with
hypotheses, relations, a cycle or an open total to its evaluator. A long table is looked up in its index.
A fault ends the run, and the reference takes over.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from kbshell.core import ir
from kbshell.core.ir import Clause, Decision, Step
from kbshell.core.numbers import Fault
from kbshell.core.types import APPROXIMATE, NUMBER
from kbshell.engine.compiled.conditions import CaseSource, Local
from kbshell.engine.compiled.lookup import Lookup
from kbshell.engine.compiled.nesting import Guard, Guarded, nested, under
from kbshell.engine.compiled.source import DEEPEST, tuple_of
from kbshell.engine.reference.deciding import decide
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import FIRING_THRESHOLD, INAPPLICABLE, UNCONCLUDED, Answers, Firing, Source, State
from kbshell.engine.row_index import index_of

# The goals by name; the values and the certainties that differ from a blank case's, by slot; whether there may be a
# conflict or a problem; and the state of the steps that were left to the reference.
Outcome = tuple[dict[str, Any], dict[int, Any], dict[int, float], bool, State | None]

_MOST_VERDICTS_KEPT = 256
_MOST_CLAUSES_IN_A_TUPLE = 64


class Routine:
    """`run` takes the inputs' values, their certainties where those are not 1, and the answers for relations."""

    run: Callable[..., Outcome]
    # Whether to write out the choices of a case with gaps, and give up on one that is open.
    _is_hopeful = False

    def __init__(self, evaluator: Evaluator, gaps: bool, doubts: bool) -> None:
        self._plan = plan = evaluator.plan
        self._evaluator = evaluator
        self._gaps, self._doubts = gaps, doubts
        self._source = source = CaseSource(plan)
        self._goals = {slot for slot in plan.goal_slots if _is_scalar(plan.decisions[slot])}
        self._left: set[int] = set()
        self._heeding: set[int] = set()
        for step in plan.steps:
            self._foresee(step)
        for step in reversed(plan.steps):
            self._heed(step.decisions[0])
        self.blanks = [_blank(decision) for decision in plan.decisions]
        text = "\n ".join(self._lines())
        exec(text, source.namespace)
        self.run = source.namespace["run"]
        del self._source

    def state_of(self, outcome: Outcome, answers: Answers) -> State:
        """The values, certainties and beliefs. Whatever has no value has certainty 0."""
        goals, changed, doubts, _, left = outcome
        state = State(0, answers)
        values = state.values = self.blanks.copy()
        for slot, (value, _) in answers.items():
            values[slot] = value
        for slot, value in changed.items():
            values[slot] = value
        for slot in self._goals:
            values[slot] = goals[self._plan.decisions[slot].slot.name]
        certainties = state.certainties = [0.0 if value is None else 1.0 for value in values]
        for slot, certainty in ({slot: certainty for slot, (_, certainty) in answers.items()} | doubts).items():
            certainties[slot] *= certainty
        state.beliefs = left.beliefs if left else {}
        return state

    def _foresee(self, step: Step) -> None:
        source, decision = self._source, step.decisions[0]
        reads = [source.locals[read] for d in step.decisions for read in d.reads if read in source.locals]
        doubted = any(read.doubted for read in reads) if decision.clauses or step.cyclic else False
        doubted |= any(c.certainty < 1 for d in step.decisions for c in d.clauses)
        doubted |= self._doubts and any(d.is_input for d in step.decisions)
        is_left = step.cyclic or self._is_beyond_source(decision)
        if (self._gaps and not self._is_hopeful) or any(read.doubted for read in reads):
            is_left |= any(node.has_choice for node in decision.nodes)
        is_open = is_left or any(map(self._may_be_open, decision.clauses))
        if is_left or (is_open and self._needs_bounds(decision)):
            self._left.update(d.index for d in step.decisions)
        for d in step.decisions:
            is_sure = any(clause.condition is ir.ALWAYS for clause in d.clauses)
            is_unanswered = d.is_input and self._gaps and d.default is None
            absences = {
                0.0: is_open or is_unanswered or _can_conflict(d),
                UNCONCLUDED: d.may_be_unconcluded and not is_sure,
                INAPPLICABLE: d.may_be_inapplicable,
            }
            source.locals[d.index] = Local(frozenset(filter(absences.get, absences)), doubted)

    def _needs_bounds(self, decision: Decision) -> bool:
        return decision.bounds_are_tested

    def _is_beyond_source(self, decision: Decision) -> bool:
        if decision.attribute is None or decision.hypotheses:
            return True
        if decision.otherwise is not None and (decision.default is not None or not decision.is_input):
            return True
        if index_of(decision) or (decision.clauses and (decision.is_input or decision.fact is not None)):
            return True
        if not all(node.is_plain and node.depth < DEEPEST for node in decision.nodes):
            return True
        if any(self._plan.decisions[read].bounds_are_tested and read in self._left for read in decision.reads):
            return True
        if decision.fit and decision.type is not APPROXIMATE:
            with suppress(Fault):
                decision.fit.scalar(decision.default or 0)
                return False
        return decision.is_total or (decision.fact is not None and decision.ask_if is not ir.ALWAYS)

    def _may_be_open(self, clause: Clause) -> bool:
        source = self._source
        return source.may_be_open(clause.condition) or any(source.known(value.operands) for value in clause.computed)

    def _heed(self, decision: Decision) -> None:
        """Most slots would have the same value if their open rules were ruled out, and need not tell the two apart."""
        slot, local = decision.index, self._source.locals[decision.index]
        values = {clause.constant for clause in decision.clauses}
        is_told = decision.lack_is_tested and any(
            reader in self._heeding or reader in self._left or self._plan.decisions[reader].is_input
            for reader in self._plan.readers[slot]
        )
        has_rivals = len(values | {decision.default} - {None}) > 1 or None in values or decision.is_total
        if is_told or has_rivals or any(node.can_fault for node in decision.nodes):
            self._heeding.add(slot)
        tells_absences = len(local.absences) > 1 and (is_told or decision.is_input)
        self._source.locals[slot] = local._replace(has_certainty=local.doubted or tells_absences)

    def _lines(self) -> Iterator[str]:
        plan, source = self._plan, self._source
        for slot in self._left:
            source.locals[slot] = source.locals[slot]._replace(has_certainty=True)
        inputs = sorted(plan.input_slots)
        slots = {name: plan.slots[name][0] for name in plan.goals}
        goals = {name: _public(plan.decisions[slot], self.blanks[slot]) for name, slot in slots.items()}
        yield "def run(answers, doubts, given):"
        yield f"{tuple_of([f'v{slot}' for slot in inputs])} = answers"
        yield f"G = {source.passed_in(goals)}.copy(); D = {{}}; C = {{}}; troubled = False; S = None"
        if self._left:
            yield f"S = {source.passed_in(State)}({len(plan.decisions)}, dict(given)); V = S.values; W = S.certainties"
        for steps in plan.levels:
            yield from self._level(steps)
        yield f"return G, D, C, troubled{' or bool(S.conflicts or S.problems)' * bool(self._left)}, S"

    def _level(self, steps: list[Step]) -> Iterator[str]:
        """None of the steps reads another, so their rules may be tried in any order."""
        starts: dict[str, list[str]] = defaultdict(list)
        entries: list[Guarded] = []
        endings: list[str] = []
        for step in steps:
            decision = step.decisions[0]
            slot = decision.index
            if slot in self._left:
                endings += self._by_reference(step)
            elif decision.is_input:
                endings += self._answered(decision)
            else:
                starts[self._source.constant(self.blanks[slot])].append(f"v{slot}")
                if self._source.locals[slot].has_certainty:
                    lack = INAPPLICABLE if decision.may_be_inapplicable else UNCONCLUDED
                    starts[repr(lack if self.blanks[slot] is None else 1.0)].append(f"c{slot}")
                if decision.is_total:
                    starts["0"].append(f"f{slot}")
                    entries += (self._guarded(c, decision, self._addition) for c in decision.clauses)
                    endings += self._sum(decision)
                elif self._is_of_one_mind(decision):
                    entries += (self._guarded(c, decision, self._assignment) for c in decision.clauses)
                elif self._is_in_turn(decision):
                    starts["0"].append(f"f{slot}")
                    for guards, lines in (self._guarded(c, decision, self._outcome) for c in decision.clauses):
                        endings += under(
                            " and ".join([f"not f{slot}", *(g.text for g in guards)]), [f"f{slot} = 1", *lines]
                        )
                else:
                    is_long = len(decision.clauses) > _MOST_CLAUSES_IN_A_TUPLE
                    starts[f"[]  # {slot}" if is_long else "()"].append(f"f{slot}")
                    entries += (self._guarded(c, decision, self._firing, at) for at, c in enumerate(decision.clauses))
                    endings += self._verdict(decision, f"tuple(f{slot})" if is_long else f"f{slot}")
        yield from (" = ".join([*names, start]) for start, names in starts.items())
        yield from nested(entries, self._source)
        yield from endings

    def _answered(self, decision: Decision) -> Iterator[str]:
        slot, source = decision.index, self._source
        has_certainty = source.locals[slot].has_certainty
        if has_certainty:
            yield f"c{slot} = doubts.get({slot}, 1.0)"
        yield from [self._set(decision, f"v{slot}")] if slot in self._goals else ()
        lapses = [(f"v{slot} is None", decision.default)] if self._gaps and decision.default is not None else []
        if decision.ask_if is not ir.ALWAYS:
            instead = decision.default if decision.otherwise is None else decision.otherwise
            lapses.append((f"not {source.stands(decision.ask_if)}", instead))
        for test, value in lapses:
            certainty = [f"c{slot} = C[{slot}] = {INAPPLICABLE if value is None else 1.0}"] * has_certainty
            yield from under(test, [self._set(decision, source.constant(value)), *certainty])

    def _by_reference(self, step: Step) -> Iterator[str]:
        source = self._source
        for read in dict.fromkeys(read for d in step.decisions for read in d.reads if read not in self._left):
            yield f"V[{read}] = v{read}; W[{read}] = {source.certainty(read)}"
        for slot in (decision.index for decision in step.decisions if decision.is_input):
            yield f"if v{slot} is not None: S.answers[{slot}] = v{slot}, doubts.get({slot}, 1.0)"
        index = None if step.cyclic else index_of(step.decisions[0])
        settler = Lookup(self._evaluator, step.decisions[0], index) if index else self._evaluator
        yield f"{source.passed_in(settler)}.settle({source.passed_in(step)}, S)"
        for decision in step.decisions:
            slot = decision.index
            yield f"{self._set(decision, f'V[{slot}]')}; c{slot} = C[{slot}] = W[{slot}]"

    def _guarded(self, clause: Clause, decision: Decision, write: Callable[..., Any], *more: int) -> Guarded:
        """`write` takes the source of the clause's value and certainty, and gives its lines as it fires and is open."""
        source, parts = self._source, sorted(ir.conjuncts(clause.condition), key=self._source.expense)
        heeds = decision.index in self._heeding
        guards = [Guard(source.stands(part) if heeds else source.holds(part), part) for part in parts]
        checks = [check for value in clause.computed for check in source.known(value.operands)]
        before, fired, degrees = [], [], []
        if source.is_doubted(clause.condition):
            degrees = list(dict.fromkeys(degree for part in parts for degree in source.degrees_if_it_stands(part)))
        elif heeds:
            checks += (check for part in parts for check in source.holds_if_it_stands(part))
        if degrees:
            before = [f"g = {degrees[0]}", *(f"if {degree} < g: g = {degree}" for degree in degrees[1:])]
            checks.insert(0, f"g >= {FIRING_THRESHOLD}")
        if doubts := [f"c{slot}" for slot in clause.values[0].operands if source.locals[slot].doubted]:
            fired.append(f"g = min({', '.join(['g' if degrees else '1.0', *doubts])})")
        certainty = " * ".join(["g"] * bool(degrees or doubts) + [repr(clause.certainty)] * (clause.certainty < 1))
        fired += [source.expression(sibling) for sibling in clause.siblings if sibling.can_fault]
        firing, opening = write(decision, source.expression(clause.values[0]), certainty or "1.0", *more)
        if not checks:
            return Guarded(guards, fired + firing)
        for value in (value for value in clause.computed if value.can_fault):
            opening += under(" and ".join(source.known(value.operands)) or "True", [source.expression(value)])
        otherwise = ["else:", *(f" {line}" for line in opening)] if heeds else []
        return Guarded(guards, [*before, *under(" and ".join(dict.fromkeys(checks)), fired + firing), *otherwise])

    def _is_of_one_mind(self, decision: Decision) -> bool:
        """Whether whichever clause fires decides the slot, with no other to overrule it or hold it back."""
        values = {clause.constant for clause in decision.clauses}
        if len(decision.clauses) > 1 and (len(values) > 1 or None in values):
            return False
        has_one_rank = len({clause.rank for clause in decision.clauses}) < 2
        is_default = decision.default is not None and decision.default in values
        return not self._source.locals[decision.index].doubted or (has_one_rank and not is_default)

    def _is_in_turn(self, decision: Decision) -> bool:
        """Whether the first row of a table that stands decides the slot, so that later formulas need not be tried."""
        clauses = decision.clauses
        if self._source.locals[decision.index].doubted or all(clause.constant is not None for clause in clauses):
            return False
        has_own_ranks = len({clause.rank for clause in clauses}) == len(clauses)
        return has_own_ranks and all(c.rule.row and (c.constant is None or not self._may_be_open(c)) for c in clauses)

    def _outcome(self, decision: Decision, value: str, certainty: str) -> tuple[list[str], list[str]]:
        slot, local = decision.index, self._source.locals[decision.index]
        firing = self._set(decision, value, is_known=True)
        opening = self._set(decision, "None") + f"; c{slot} = 0.0" * local.has_certainty
        if local.has_certainty:
            firing += f"; c{slot} = {f'C[{slot}] = ' * local.doubted}{certainty}"
        return [firing], [opening]

    def _assignment(self, decision: Decision, value: str, certainty: str) -> tuple[list[str], list[str]]:
        slot, local = decision.index, self._source.locals[decision.index]
        (firing,), (opening,) = outcome = self._outcome(decision, value, certainty)
        if decision.clauses[0].constant is None:
            return outcome
        again = f"else: c{slot} = C[{slot}] = 1.0 - (1.0 - c{slot}) * (1.0 - {certainty})"
        differs = f"v{slot} is not {value}" if value in ("True", "False") else f"v{slot} != {value}"
        return [f"if {differs}: {firing}", again] if local.doubted else [firing], [f"if {differs}: {opening}"]

    def _addition(self, decision: Decision, amount: str, certainty: str) -> tuple[list[str], list[str]]:
        slot = decision.index
        doubt = [] if certainty == "1.0" else [f"c{slot} = C[{slot}] = min(c{slot}, {certainty})"]
        return [f"v{slot} += {amount}; f{slot} |= 1", *doubt], [f"f{slot} |= 2"]

    def _sum(self, decision: Decision) -> list[str]:
        slot = decision.index
        assert decision.fit
        fitted = self._source.expression(ir.Call(decision.fit, ir.Read(slot, decision.type)))
        unknown = self._set(decision, "None") + f"; c{slot} = 0.0" * self._source.locals[slot].has_certainty
        known = self._set(decision, fitted, is_known=True)
        return under(f"f{slot}", [f"if f{slot} > 1: {unknown}", f"else: {known}"])

    def _firing(self, decision: Decision, value: str, certainty: str, at: int) -> tuple[list[str], list[str]]:
        is_plain = decision.clauses[at].constant is not None and certainty == "1.0"
        entry = str(at) if is_plain else f"({at}, {certainty}, {value})"
        return [f"f{decision.index} += ({entry},)"], [f"f{decision.index} += ({~at},)"]

    def _verdict(self, decision: Decision, entries: str) -> list[str]:
        slot, verdicts = decision.index, _Verdicts(decision)
        if all(clause.constant is not None for clause in decision.clauses):
            verdict = f"{self._source.passed_in(verdicts)}[{entries}]"
        else:
            verdict = f"{self._source.passed_in(verdicts.of)}({entries})"
        lines = [f"v, c{slot}, conflict = {verdict}", self._set(decision, "v")]
        lines += [f"C[{slot}] = c{slot}"] * self._source.locals[slot].doubted
        return under(f"f{slot}", lines + ["troubled |= conflict"] * _can_conflict(decision))

    def _set(self, decision: Decision, value: str, is_known: bool = False) -> str:
        slot = decision.index
        if slot not in self._goals:
            return f"v{slot} = D[{slot}] = {value}"
        goal = f"G[{self._source.passed_in(decision.slot.name)}]"
        if decision.type is not NUMBER or value == "None":
            return f"v{slot} = {goal} = {value}"
        public = f"{self._source.passed_in(decision.type.public)}(v{slot})"
        return f"v{slot} = {value}; {goal} = {public if is_known else f'None if v{slot} is None else {public}'}"


class _Verdicts(dict[tuple[Any, ...], tuple[Any, float, bool]]):
    """A slot's value, its certainty and whether it has a conflict, by the clauses that are not ruled out.

    A clause is given by its position if it fired plainly, by the complement of that if it is open, and otherwise by
    its position, certainty and value.
    """

    def __init__(self, decision: Decision) -> None:
        self._decision = decision

    def __missing__(self, entries: tuple[Any, ...]) -> tuple[Any, float, bool]:
        if len(self) >= _MOST_VERDICTS_KEPT + len(self._decision.clauses):
            self.clear()
        self[entries] = verdict = self.of(entries)
        return verdict

    def of(self, entries: tuple[Any, ...]) -> tuple[Any, float, bool]:
        if len(entries) == 1 and type(sole := entries[0]) is tuple:
            return sole[2], sole[1], False
        clauses = self._decision.clauses
        spelt = [
            e if type(e) is tuple else (~e, 0.0, None) if e < 0 else (e, 1.0, clauses[e].constant) for e in entries
        ]
        verdict = decide(self._decision, [Firing(clauses[at], value, sure) for at, sure, value in sorted(spelt)])
        return verdict.value, verdict.certainty, verdict.source is Source.CONFLICT


def _is_scalar(decision: Decision) -> bool:
    return decision.attribute is not None and decision.slot.member is None


def _blank(decision: Decision) -> Any:
    """The value while no answer is given and no rule stands."""
    if decision.fact is not None:
        return decision.fact
    return decision.default or 0 if decision.is_total else decision.default


def _public(decision: Decision, value: Any) -> Any:
    return None if value is None else decision.type.public(value)


def _can_conflict(decision: Decision) -> bool:
    sayings = {(clause.rank, clause if clause.constant is None else clause.constant) for clause in decision.clauses}
    return not decision.is_total and len(sayings) > len({clause.rank for clause in decision.clauses})
