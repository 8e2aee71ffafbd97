"""Time: what `next` rules conclude in one step is where their relations start in the following one."""

from dataclasses import replace

from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers, State
from kbshell.engine.relations.bound import BoundCompiler
from kbshell.engine.relations.facts import Facts, Start
from kbshell.engine.relations.given import GivenFacts
from kbshell.engine.relations.rules import Attempt, Derivation, Worker


class Stepper:
    """`slots` are the relations that change from step to step, and `reads` all that they depend on."""

    def __init__(self, evaluator: Evaluator, compiler: BoundCompiler, given: GivenFacts) -> None:
        self._given = given
        self._evaluator = evaluator
        self._plan = plan = evaluator.plan
        self._derivations = [Derivation(clause, compiler, frozenset()) for clause in plan.next_clauses]
        self.slots = sorted({derivation.slot for derivation in self._derivations})
        self.reads = plan.ancestry(slot for derivation in self._derivations for slot in derivation.query.reads)
        self._steps = [step for step in plan.steps if step.decisions[0].index in self.reads]

    def after(self, answers: Answers, steps: int) -> Answers:
        """The answers that hold that many steps on."""
        for _ in range(steps):
            answers = answers | self._following(answers)
        return answers

    def _following(self, answers: Answers) -> Answers:
        plan = self._plan
        state = State(len(plan.decisions), answers)
        for step in self._steps:
            self._evaluator.settle(step, state)
        starts = {slot: self._given.start(slot, answers) for slot in self.slots}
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
