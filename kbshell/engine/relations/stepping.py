"""Time: what `next` rules conclude in one step is where their relations start in the following one."""

from dataclasses import replace
from numbers import Integral

from kbshell import model as m
from kbshell.diagnostics import KBError
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.plan import Clause, clause_of
from kbshell.engine.relations.facts import Facts, Start
from kbshell.engine.relations.rules import Attempt, Derivation, Worker
from kbshell.engine.state import Answers, State


def next_clauses(model: m.Model) -> list[Clause]:
    return [
        clause_of(rule, conclusion)
        for rule in model.rules
        for conclusion in rule.conclusions
        if m.is_for_next_step(conclusion)
    ]


class Stepper:
    """`slots` are the relations that change from step to step, and `reads` all that they depend on."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._plan = plan = evaluator.plan
        self._derivations = [Derivation(c, plan.relations.compiler, frozenset()) for c in next_clauses(plan.model)]
        self.slots = sorted({derivation.slot for derivation in self._derivations})
        self.reads = plan.ancestry(slot for derivation in self._derivations for slot in derivation.query.reads)
        self._steps = [step for step in plan.steps if step.decisions[0].index in self.reads]

    def after(self, answers: Answers, steps: int) -> Answers:
        """The answers that hold that many steps on."""
        if not isinstance(steps, Integral) or steps < 0:
            raise KBError(f"the number of steps is a whole number from 0 up, not {steps!r}")
        for _ in range(steps if self.slots else 0):
            answers = answers | self._following(answers)
        return answers

    def _following(self, answers: Answers) -> Answers:
        plan = self._plan
        state = State(len(plan.decisions), answers)
        for step in self._steps:
            self._evaluator.settle(step, state)
        starts = {slot: plan.relations.start(slot, answers) for slot in self.slots}
        facts = {slot: Facts(start.facts.width, []) for slot, start in starts.items()}
        attempts = [Attempt(derivation, facts[derivation.slot], state) for derivation in self._derivations]
        room = plan.max_facts - sum(state.derived.values())
        for attempt in attempts:
            for route in attempt.derivation.routes:
                room -= Worker(attempt, route).work(room)
        problems = [*state.problems, *(problem for attempt in attempts for problem in attempt.problems())]
        before = answers | {slot: (replace(start, before=None), 1.0) for slot, start in starts.items()}
        following: Answers = {}
        for slot, start in starts.items():
            own = [attempt for attempt in attempts if attempt.derivation.slot == slot]
            complete = not sum(attempt.review() for attempt in own)
            # A rule that was open earlier may be why this step's are, so it stays among those waited for.
            firings = [*start.firings, *(firing for attempt in own for firing in attempt.firings())]
            following[slot] = (
                Start(
                    facts[slot],
                    tuple(dict.fromkeys(firing for firing in firings if firing.certainty or not complete)),
                    complete,
                    tuple(dict.fromkeys((*start.problems, *problems))),
                    tuple(dict.fromkeys((*start.conflicts, *state.conflicts))),
                    start.step + 1,
                    before,
                ),
                1.0,
            )
        return following
