"""What a case concludes. Values are ready at once; the record behind them is worked out when it is asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kbshell import model as m
from kbshell.core.numbers import Fault
from kbshell.core.plan import Plan
from kbshell.diagnostics import KBError, suggestion
from kbshell.engine.answers import (
    NoSuchInput,
    after_steps,
    answers_to,
    entries,
    evaluator_for,
    fact_named,
    input_named,
    read_case,
    relation_named,
)
from kbshell.engine.conclusions import CERTAINTY_PLACES, bounds_of, nested, value_of
from kbshell.engine.explain.steps import Explanation, Phrase, assemble
from kbshell.engine.json_form import json_value
from kbshell.engine.missing import Impasse, impasses, missing_inputs
from kbshell.engine.reference import bayes
from kbshell.engine.reference.state import Answers, Conflict, Problem, State
from kbshell.values import match_name, read_value, show_value
from kbshell.values.languages import base_language, checked_language
from kbshell.words import Message

if TYPE_CHECKING:
    from kbshell.engine.case_reader import Reader
    from kbshell.engine.compiled.routine import Outcome, Routine
    from kbshell.engine.explain.explainer import Explainer
    from kbshell.engine.explain.reasons import Reasoner, Reasons
    from kbshell.engine.questions.outline import Outline

# Compiling costs about as much as this many cases take on the reference evaluator.
_CASES_BEFORE_COMPILING = 30
_NO_FACTS: Answers = {}


class NoSuchName(KBError, KeyError):
    """A path may lead to a thing that this case lacks, which no look at the base can tell."""


class Engine:
    """Runs cases on one plan, each by the quickest route that serves it. Explanations are worded by `phrase`."""

    def __init__(self, plan: Plan, phrase: Phrase) -> None:
        self.plan = plan
        self.phrase = phrase
        self.evaluator = evaluator_for(plan)
        self.input_slots = sorted(plan.input_slots)
        self._read: Reader | None = None
        # By whether a case has gaps, and whether it has doubts.
        self._routines: dict[tuple[bool, bool], Routine] = {}
        self._seen: Counter[tuple[bool, bool]] = Counter()

    def __reduce__(self) -> tuple[type["Engine"], tuple[Plan, Phrase]]:
        return Engine, (self.plan, self.phrase)

    @cached_property
    def outline(self) -> "Outline":
        from kbshell.engine.questions.outline import Outline

        return Outline(self.evaluator)

    @cached_property
    def language(self) -> str:
        return base_language(self.plan.model)

    @cached_property
    def written(self) -> m.Model:
        """With lists, the base that speaks of things by their item's name."""
        return self.plan.model

    @cached_property
    def compound_goals(self) -> list[str]:
        """The relations and the `many of` attributes among the goals."""
        attributes = self.plan.model.attribute
        return [goal for goal in self.plan.goals if goal not in attributes or attributes[goal].kind is m.Kind.MANY]

    def run(self, case: Mapping[str, object], ignore_extra: bool = False) -> "Result":
        if self._read:
            try:
                values, doubts = self._read(case)
            except (AttributeError, KeyError, TypeError, ValueError):
                pass  # Reading the case in full takes other spellings, and reports every mistake.
            else:
                return self._run(values, doubts, _NO_FACTS)
        return self.run_answers(read_case(self.evaluator, case, ignore_extra))

    def cells(
        self, case: Mapping[str, object], ignore_extra: bool
    ) -> Iterator[tuple[m.Attribute | m.Relation, object]]:
        """Each input that a case gives, however it is nested, with its answer as yet unread."""
        model = self.plan.model
        for name, raw in entries(case, model):
            with suppress(*[NoSuchInput] * ignore_extra):
                yield relation_named(model, name) or input_named(model, name), raw

    def nested_size(self, case: Mapping[str, object]) -> int | None:
        """How many things a plainly nested case without a mistake has. It is far quicker than going through `cells`."""
        return None

    def run_for_record(self, case: Mapping[str, object]) -> "Result":
        """For a caller that will want the record anyway."""
        return self.run_in_full(read_case(self.evaluator, case))

    def run_test(self, test: m.TestBlock, facts: Answers) -> tuple["Result", tuple[m.Expectation, ...]]:
        """Also gives the expectations as the result's plan knows them. A test may pin any attribute, input or not."""
        answers = dict(facts)
        for given in (each for each in test.given if each.attribute not in self.plan.model.relation):
            answers |= answers_to(self.plan, given.attribute, given.value, given.certainty)
        return self.run_in_full(after_steps(self.evaluator, answers, test.steps)), test.expectations

    def run_answers(self, answers: Answers) -> "Result":
        """Runs answers that are already read, all to inputs and relations."""
        pairs = [answers.get(slot, (None, 0.0)) for slot in self.input_slots]
        doubts = {
            slot: certainty for slot, (_, certainty) in zip(self.input_slots, pairs, strict=True) if certainty < 1
        }
        facts = {slot: answer for slot, answer in answers.items() if slot not in self.plan.input_slots}
        return self._run(tuple(value for value, _ in pairs), doubts, facts)

    def run_in_full(self, answers: Answers) -> "Result":
        """Runs answers on the reference evaluator, for a caller that will want the record anyway."""
        result = Result(self, (), {}, answers)
        result.answers = answers
        result.state = result.record
        return result

    def _run(self, values: tuple[Any, ...], doubts: dict[int, float], facts: Answers) -> "Result":
        kind = (0.0 in doubts.values(), any(doubts.values())) if doubts else (False, False)
        if routine := self._routines.get(kind) or self._compiled(kind):
            try:
                return Result(self, values, doubts, facts, routine, routine.run(values, doubts, facts))
            except Fault:
                pass
        return self.run_in_full(Result(self, values, doubts, facts).answers)

    def _compiled(self, kind: tuple[bool, bool]) -> "Routine | None":
        self._seen[kind] += 1
        if self._seen[kind] <= _CASES_BEFORE_COMPILING:
            return None
        from kbshell.engine.case_reader import reader_of
        from kbshell.engine.compiled.routine import Routine

        self._read = self._read or reader_of(self.plan)
        self._routines[kind] = Routine(self.evaluator, *kind)
        return self._routines[kind]


class Result:
    def __init__(
        self,
        engine: Engine,
        values: tuple[Any, ...],
        doubts: dict[int, float],
        facts: Answers,
        routine: "Routine | None" = None,
        outcome: "Outcome | None" = None,
    ) -> None:
        self.engine = engine
        self._case = values, doubts, facts
        self._routine = routine
        self._outcome = outcome

    def __getitem__(self, name: str) -> Any:
        """An attribute's value, or None when it is unknown. The start of some dotted names gives a dictionary."""
        if self._outcome and name in (goals := self._outcome[0]) and name not in self.engine.compound_goals:
            return goals[name]
        plan = self.engine.plan
        if name not in plan.slots and (parts := [each for each in plan.slots if each.startswith(f"{name}.")]):
            return nested({part[len(name) + 1 :]: self[part] for part in parts})
        return value_of(self._declared(name), plan, self.state)

    # Without this, `in` and loops would try the names 0, 1, 2 and so on.
    __iter__ = None

    def __repr__(self) -> str:
        return f"Result({self.goals!r})"

    @property
    def model(self) -> m.Model:
        return self.engine.plan.model

    @property
    def goals(self) -> dict[str, Any]:
        if self._outcome is None:
            return {goal: self[goal] for goal in self.engine.plan.goals}
        goals = self._outcome[0].copy()
        for goal in self.engine.compound_goals:
            goals[goal] = self[goal]
        return goals

    def certainty(self, name: str, member: str | None = None) -> float:
        """How sure the attribute's value is, from 0 for unknown to 1.

        For a `many of`, it is that of the one member named, or else of the least sure among those present.
        """
        plan, state = self.engine.plan, self.state
        name = self._declared(name)
        slots = plan.slots[name] if member is None else (plan.slot(name, member),)
        present = [slot for slot in slots if state.values[slot] is True] or slots
        return round(max(0.0, min(state.certainties[slot] for slot in present)), CERTAINTY_PLACES)

    def members(self, name: str) -> dict[str, bool | None]:
        """For each value of a `many of`, whether it is present, or None while that is undecided."""
        plan = self.engine.plan
        decisions = (plan.decisions[slot] for slot in plan.slots[self._declared(name)])
        return {d.slot.member: self.state.values[d.index] for d in decisions if d.slot.member is not None}

    def certainties(self, name: str) -> dict[str, float]:
        """The certainty of each value that is present in a `many of`, surest first."""
        present = {member: self.certainty(name, member) for member, there in self.members(name).items() if there}
        return dict(sorted(present.items(), key=lambda pair: -pair[1]))

    def bounds(self, name: str) -> tuple[Any, Any]:
        """The least and the most that a total can come to, with None for no limit. They are equal once it is known."""
        if (value := self[name]) is not None:
            return value, value
        return bounds_of(self.engine.plan.slots[self._declared(name)][0], self.record)

    def probabilities(self, name: str) -> dict[m.Scalar, float]:
        """The probability of each of the attribute's hypotheses, most probable first."""
        decision = self.engine.plan.decisions[self.engine.plan.slots[self._declared(name)][0]]
        odds = {
            h.value: self.state.beliefs[decision.index].log_odds[h.value] for h in decision.hypotheses if h.is_written
        }
        ranked = sorted(odds, key=odds.__getitem__, reverse=True)
        return {decision.type.public(value): bayes.probability(odds[value]) for value in ranked}

    @property
    def conflicts(self) -> tuple[Conflict, ...]:
        return tuple(sorted(set(self.record.conflicts), key=str)) if self._is_troubled else ()

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(sorted(set(self.record.problems), key=str)) if self._is_troubled else ()

    @cached_property
    def missing(self) -> tuple[str, ...]:
        """The unanswered inputs that could help to decide a goal, in written order."""
        plan = self.engine.plan
        has_gaps = bool(plan.model.relations) or not plan.input_slots <= self.answers.keys()
        return missing_inputs(self.engine.evaluator, self.record) if has_gaps and self._is_undecided else ()

    @cached_property
    def impasses(self) -> tuple[Impasse, ...]:
        """The rules that keep a goal undecided because something that they read has no value."""
        if not self._is_undecided:
            return ()
        return tuple(dict.fromkeys(impasses(self.engine.evaluator, self.record, self.engine.plan.goal_slots)))

    def how(self, name: str | None = None, row: object = None) -> Explanation:
        """The proof of an attribute's value, or else what keeps it unknown. Without a name, that of every goal.

        One fact is named by its relation and `row`, or as in `parent(ann, bob)`.
        """
        if name is not None and (fact := fact_named(self.engine.plan.model, name, row)):
            return assemble((self.explainer.facts.proof, *fact))
        return self.explainer.how(self.explained(name))

    @property
    def by_path(self) -> "Result":
        """The same result, in which each name means one value: a cell by its path, and a list its length."""
        return self

    def explained(self, name: str | None = None) -> Sequence[str]:
        """The names in the result's own plan that stand for an attribute, or else for the goals."""
        return self.engine.plan.goals if name is None else [self._declared(name)]

    def why_not(self, name: str, value: object = True) -> Explanation:
        """The rules that came nearest to giving an attribute this value, and what blocked each.

        For a relation, the value is a row.
        """
        if fact := fact_named(self.engine.plan.model, name, value):
            return assemble((self.explainer.facts.absence, *fact, 0))
        return assemble((self.explainer.lack, *self._wish(name, value)))

    def reasons(self, name: str | None = None, language: str | None = None) -> "Reasons":
        """The goals, or the one attribute named, and why, in a few plain sentences of the base's language."""
        return self.reasoner(language).result(self.explained(name))

    def reasons_against(self, name: str, value: object = True, language: str | None = None) -> "Reasons":
        """As `why_not`, in plain sentences."""
        if fact := fact_named(self.engine.plan.model, name, value):
            return self.reasoner(language).against_fact(*fact)
        return self.reasoner(language).against(*self._wish(name, value))

    def to_json(self) -> dict[str, Any]:
        """The goals and all that qualifies them, as data that `json.dumps` takes."""
        goals = self.goals
        members = {goal: self.certainties(goal) for goal in goals if self.members(goal)}
        chances = {goal: self.probabilities(goal) for goal in goals}
        return {
            "goals": {goal: json_value(value) for goal, value in goals.items()},
            "certainties": {goal: self.certainty(goal) for goal in goals},
            **({"members": members} if members else {}),
            "probabilities": {goal: _by_shown_value(found) for goal, found in chances.items() if found},
            "conflicts": [json_value(conflict) for conflict in self.conflicts],
            "problems": [json_value(problem) for problem in self.problems],
            "missing": list(self.missing),
            **({"impasses": json_value(self.impasses)} if self.impasses else {}),
        }

    @cached_property
    def answers(self) -> Answers:
        values, doubts, facts = self._case
        pairs = zip(self.engine.input_slots, values, strict=True)
        return {slot: (value, doubts.get(slot, 1.0)) for slot, value in pairs if value is not None} | facts

    @cached_property
    def record(self) -> State:
        """The whole record of the case: what fired, what is open, and what decided each slot."""
        return self.engine.evaluator.evaluate(self.answers)

    @cached_property
    def state(self) -> State:
        """Every value, certainty and belief. It is quicker to come by than `record`, but may hold no more than that."""
        assert self._routine and self._outcome
        return self._routine.state_of(self._outcome, self.answers)

    @property
    def explainer(self) -> "Explainer":
        from kbshell.engine.explain.explainer import Explainer

        return Explainer(self.engine.evaluator, self.record, self.engine.phrase)

    def reasoner(self, language: str | None, passed: Iterable[str] = ()) -> "Reasoner":
        from kbshell.engine.explain.reasons import Reasoner

        return Reasoner(
            self.explainer,
            self.engine.written,
            checked_language(language) if language else self.engine.language,
            passed,
        )

    def _wish(self, name: str, value: object) -> tuple[str, m.Value]:
        name = self._declared(name)
        wanted = read_value(self.engine.plan.model.attribute[name], value)
        if wanted is None:
            raise KBError(Message("name the value that {name} should have had", name=name))
        return name, wanted

    @property
    def _is_troubled(self) -> bool:
        return self._outcome is None or self._outcome[3]

    @property
    def _is_undecided(self) -> bool:
        return any(self.state.certainties[slot] == 0 for slot in self.engine.plan.goal_slots)

    def _declared(self, name: str) -> str:
        slots = self.engine.plan.slots
        match = name if name in slots else match_name(name, slots)
        if match is None:
            raise NoSuchName(f"there is no attribute called '{name}'{suggestion(name, slots)}")
        return match


def _by_shown_value(chances: Any) -> Any:
    """For an attribute of a list's things there is a list of them."""
    if isinstance(chances, list):
        return list(map(_by_shown_value, chances))
    return {show_value(value): probability for value, probability in chances.items()}
