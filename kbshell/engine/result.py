"""What a case concludes. Values are ready at once; the record behind them is worked out when it is asked for."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kbshell import model as m
from kbshell.diagnostics import KBError, suggestion
from kbshell.engine import bayes
from kbshell.engine.answers import read_case
from kbshell.engine.conditions import value_of
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.explain.explainer import Explainer
from kbshell.engine.explain.steps import Explanation, Phrase, assemble
from kbshell.engine.json_form import json_value
from kbshell.engine.missing import missing_inputs
from kbshell.engine.plan import Plan
from kbshell.engine.sieve.runner import Sieve
from kbshell.engine.state import Answers, Conflict, Problem, State
from kbshell.values import match_name, read_value, show_value

if TYPE_CHECKING:
    from kbshell.engine.questions.outline import Outline
    from kbshell.engine.relations.stepping import Stepper


class Engine:
    """Runs cases on one plan, each by the quickest route that serves it. Explanations are worded by `phrase`."""

    def __init__(self, plan: Plan, phrase: Phrase) -> None:
        self.plan = plan
        self.phrase = phrase
        self.evaluator = Evaluator(plan)

    def __reduce__(self) -> tuple[type["Engine"], tuple[Plan, Phrase]]:
        return Engine, (self.plan, self.phrase)

    @cached_property
    def sieve(self) -> Sieve:
        return Sieve(self.evaluator)

    @cached_property
    def stepper(self) -> "Stepper":
        from kbshell.engine.relations.stepping import Stepper

        return Stepper(self.evaluator)

    @cached_property
    def outline(self) -> "Outline":
        from kbshell.engine.questions.outline import Outline

        return Outline(self.evaluator)

    @cached_property
    def scalar_slots(self) -> dict[str, int]:
        return {d.slot.name: d.index for d in self.plan.decisions if d.attribute and d.slot.member is None}

    def run(self, case: Mapping[str, object]) -> "Result":
        sieve = self.sieve
        try:
            if sieve.is_whole:
                values, troubled = sieve.goal_values(case)
                return Result(self, values, sieve.goal_positions, troubled, dict(case))
            answers = sieve.answers(case)
        except (AttributeError, KeyError, TypeError, ValueError):
            answers = None  # Reading the case in full takes other spellings, and reports every mistake.
        return self.run_answers(read_case(self.plan, case) if answers is None else answers)

    def run_answers(self, answers: Answers) -> "Result":
        """Runs answers that are already read, all to inputs."""
        if any(certainty < 1 for _, certainty in answers.values()):
            return self.result_of(self.evaluator.evaluate(answers))
        state, troubled = self.sieve.evaluate(answers)
        result = Result(self, state.values, self.scalar_slots, troubled, {})
        result.state = state
        return result

    def result_of(self, record: State) -> "Result":
        """The result of a case that the evaluator has run."""
        result = Result(self, record.values, self.scalar_slots, False, {})
        result.state = result.record = record
        return result


class Result:
    def __init__(
        self, engine: Engine, values: list[Any], positions: dict[str, int], troubled: bool, case: dict[str, object]
    ) -> None:
        self.engine = engine
        self._values = values
        self._positions = positions
        self._troubled = troubled
        self._case = case

    def __getitem__(self, name: str) -> Any:
        """An attribute's value, or None when it is unknown."""
        try:
            return self._values[self._positions[name]]
        except KeyError:
            pass
        return value_of(self._declared(name), self.engine.plan, self.state)

    # Without this, `in` and loops would try the names 0, 1, 2 and so on.
    __iter__ = None

    def __repr__(self) -> str:
        return f"Result({self.goals!r})"

    @property
    def goals(self) -> dict[str, Any]:
        return {goal: self[goal] for goal in self.engine.plan.goals}

    def certainty(self, name: str, member: str | None = None) -> float:
        """How sure the attribute's value is, from 0 for unknown to 1.

        For a `many of`, it is that of the one member named, or else of the least sure among those present.
        """
        plan, state = self.engine.plan, self.state
        name = self._declared(name)
        slots = plan.slots[name] if member is None else (plan.slot(name, member),)
        present = [slot for slot in slots if state.values[slot] is True] or slots
        return max(0.0, min(state.certainties[slot] for slot in present))

    def members(self, name: str) -> dict[str, bool | None]:
        """For each value of a `many of`, whether it is present, or None while that is undecided."""
        plan = self.engine.plan
        decisions = (plan.decisions[slot] for slot in plan.slots[self._declared(name)])
        return {d.slot.member: self.state.values[d.index] for d in decisions if d.slot.member is not None}

    def probabilities(self, name: str) -> dict[m.Scalar, float]:
        """The probability of each of the attribute's hypotheses, most probable first."""
        belief = self.state.beliefs.get(self.engine.plan.slots[self._declared(name)][0])
        ranked = sorted(belief.log_odds.items(), key=lambda pair: -pair[1]) if belief else []
        return {value: bayes.probability(log_odds) for value, log_odds in ranked}

    @property
    def conflicts(self) -> tuple[Conflict, ...]:
        return tuple(sorted(set(state.conflicts), key=str)) if (state := self._troubles) else ()

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(sorted(set(state.problems), key=str)) if (state := self._troubles) else ()

    @cached_property
    def missing(self) -> tuple[str, ...]:
        """The unanswered inputs that keep a goal undecided, in written order."""
        plan, state = self.engine.plan, self.state
        slots = (slot for goal in plan.goals for slot in plan.slots[goal])
        if plan.input_slots <= state.answers.keys() or (
            not plan.has_learned_rules and all(map(state.certainties.__getitem__, slots))
        ):
            return ()
        return missing_inputs(self.engine.evaluator, self.record)

    def how(self, name: str | None = None, row: object = None) -> Explanation:
        """The proof of an attribute's value, or else what keeps it unknown. Without a name, that of every goal.

        One fact is named by its relation and `row`, or as in `parent(ann, bob)`.
        """
        if name is not None and (fact := self._fact(name, row)):
            return assemble((self._explainer.facts.proof, *fact))
        return self._explainer.how(self.engine.plan.goals if name is None else [self._declared(name)])

    def why_not(self, name: str, value: object = True) -> Explanation:
        """The rules that came nearest to giving an attribute this value, and what blocked each.

        For a relation, the value is a row.
        """
        if fact := self._fact(name, value):
            return assemble((self._explainer.facts.absence, *fact, 0))
        name = self._declared(name)
        wanted = read_value(self.engine.plan.model.attribute[name], value)
        if wanted is None:
            raise KBError(f"name the value that {name} should have had")
        return assemble((self._explainer.lack, name, wanted))

    def to_json(self) -> dict[str, Any]:
        """The goals and all that qualifies them, as data that `json.dumps` takes."""
        goals = self.goals
        return {
            "goals": {goal: json_value(value) for goal, value in goals.items()},
            "certainties": {goal: self.certainty(goal) for goal in goals},
            "probabilities": {
                goal: {show_value(value): probability for value, probability in probabilities.items()}
                for goal in goals
                if (probabilities := self.probabilities(goal))
            },
            "conflicts": [json_value(conflict) for conflict in self.conflicts],
            "problems": [json_value(problem) for problem in self.problems],
            "missing": list(self.missing),
        }

    @cached_property
    def record(self) -> State:
        """The whole record of the case: what fired, what is open, and what decided each slot."""
        return self.engine.evaluator.evaluate(self._answers)

    @cached_property
    def state(self) -> State:
        """Every value, certainty and belief. It is quicker to come by than `record`, but may hold no more than that."""
        return self.engine.sieve.evaluate(self._answers)[0]

    @property
    def _explainer(self) -> Explainer:
        return Explainer(self.engine.evaluator, self.record, self.engine.phrase)

    @property
    def _troubles(self) -> State | None:
        """A state that holds every conflict and problem. The sieve only says whether its own slots have any."""
        return self.record if self._troubled else self.__dict__.get("state")

    @cached_property
    def _answers(self) -> Answers:
        return self.state.answers if "state" in self.__dict__ else read_case(self.engine.plan, self._case)

    def _fact(self, name: str, row: object) -> tuple[str, m.Row] | None:
        plan = self.engine.plan
        return plan.relations.read_fact(name, row) if plan.model.relations else None

    def _declared(self, name: str) -> str:
        slots = self.engine.plan.slots
        match = name if name in slots else match_name(name, slots)
        if match is None:
            raise KeyError(f"there is no attribute called '{name}'{suggestion(name, slots)}")
        return match
