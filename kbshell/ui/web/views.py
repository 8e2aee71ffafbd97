"""A base and a consultation as the API's messages."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from kbshell import model as m
from kbshell.api.consultation import Consultation, Gap, Question, Thing
from kbshell.engine.answers import Answer
from kbshell.engine.explain.grounds import Grounds
from kbshell.engine.json_form import json_value
from kbshell.engine.result import Result
from kbshell.ui.guidance import number_hint, remarks_on
from kbshell.ui.logbook import digest
from kbshell.ui.settings import read_name
from kbshell.ui.web import messages
from kbshell.ui.web.editions import Edition
from kbshell.values.languages import language_of
from kbshell.values.spoken import Shown, capitalised, spaced
from kbshell.words import say

_MOST_OTHERS = 200


def base_view(edition: Edition, log: Path | None, document: Path | None, needs_name: bool) -> messages.Base:
    kb = edition.kb
    return messages.Base(
        id=digest(str(kb.path and kb.path.resolve())),
        edition=edition.name,
        title=kb.model.title or (kb.path.stem if kb.path else "kbshell"),
        language=kb.engine.language,
        inputs=list(kb.inputs),
        goals=list(kb.goals),
        logs=log is not None,
        document=document.name if document else None,
        needs_name=needs_name or log is not None,
    )


def progress_view(consultation: Consultation, ask: str | None = None) -> messages.Progress:
    question = consultation.next_question() if ask is None else consultation.question(ask)
    answers = ((name, given) for name, given in consultation.answers.items() if name not in consultation.model.relation)
    return messages.Progress(
        question=_question(consultation, question, ask is None) if question else None,
        result=None if question else _result(consultation),
        answers=[_answered(consultation, name, given) for name, given in answers],
        beliefs=list(_beliefs(consultation, question)),
    )


def absence_view(consultation: Consultation, name: str, value: object) -> messages.Absence:
    result, name = consultation.result, read_name(consultation.model, name)
    return messages.Absence(
        reasons=list(result.reasons_against(name, value, consultation.language).sentences),
        why_not=messages.Explanation(**result.why_not(name, value).to_json()),
    )


def _question(consultation: Consultation, question: Question, is_next: bool) -> messages.Question:
    definition, engine = question.definition, consultation.kb.engine
    low, high = (end if end is not None and math.isfinite(end) else None for end in (definition.low, definition.high))
    return messages.Question(
        attribute=question.attribute,
        text=question.text,
        about=_things(question.about),
        item=question.item,
        help=definition.help,
        language=engine.language if consultation.kb.model.language else language_of(question.text, engine.language),
        type=json_value(definition.kind),
        choices=[messages.Option(value=value, label=label) for value, label in question.choices.items()],
        low=low,
        high=high,
        places=definition.places,
        unit=definition.unit,
        hint=capitalised(say(number_hint(definition), consultation.language)) if definition.kind.numeric else None,
        reasons=list(consultation.reasons_for_asking().sentences) if is_next else [],
        why=messages.Explanation(**consultation.why().to_json()) if is_next else None,
    )


def _answered(consultation: Consultation, name: str, given: object) -> messages.Answered:
    question = consultation.question(name)
    answer = given if isinstance(given, Answer) else Answer(given, float(given is not None))
    return messages.Answered(
        attribute=name,
        question=question.text,
        value=json_value(answer.value),
        text=_text(consultation, name, answer.value),
        certainty=answer.certainty,
        owner=question.about[-1].path if question.about else None,
        item=question.item,
        things=_things(consultation.things(name)) if question.item else None,
    )


def _things(things: Iterable[Thing]) -> list[messages.Thing]:
    return [messages.Thing(**thing._asdict()) for thing in things]


def _beliefs(consultation: Consultation, question: Question | None) -> Iterator[messages.Belief]:
    for name in consultation.beliefs(question.about if question else None):
        hypotheses = [
            messages.Hypothesis(value=json_value(value), text=_text(consultation, name, value), probability=p)
            for value, p in consultation.result.probabilities(name).items()
        ]
        if hypotheses:
            yield messages.Belief(attribute=name, name=_name(consultation, name), hypotheses=hypotheses)


def _result(consultation: Consultation) -> messages.Result:
    result = consultation.result
    return messages.Result(
        **result.to_json(),
        missing_questions=[
            name if name in consultation.model.relation else str(consultation.question(name)) for name in result.missing
        ],
        gaps=[_gap(consultation, gap, not position) for position, gap in enumerate(consultation.gaps())],
        conclusions=[_conclusion(consultation, goal) for goal in result.explained()],
        reasons=list(consultation.reasons().sentences),
        warnings=[str(trouble) for trouble in (*result.conflicts, *result.problems, *result.impasses)],
        settled=consultation.is_settled,
        unasked=list(consultation.unasked),
        how=messages.Explanation(**result.how().to_json()),
    )


def _gap(consultation: Consultation, gap: Gap, is_first: bool) -> messages.Gap:
    question, remarks = gap.question, list(remarks_on(consultation, gap, is_first))
    return messages.Gap(attribute=question.attribute, question=str(question), certainty=gap.certainty, remarks=remarks)


def _conclusion(consultation: Consultation, goal: str) -> messages.Conclusion:
    result, text = consultation.result.by_path, partial(_text, consultation, goal)
    value, members, is_relation = result[goal], result.members(goal), goal in consultation.kb.model.relation
    if is_relation:
        found = dict.fromkeys(sorted(value or ()), 1.0)
    else:
        found = result.certainties(goal) if members else {value: result.certainty(goal)}
    findings = [messages.Finding(value=json_value(it), text=text(it), certainty=sure) for it, sure in found.items()]
    least, most = result.bounds(goal) if value is None else (None, None)
    others = [each for each in _possible(result, goal) if each not in found][:_MOST_OTHERS]
    return messages.Conclusion(
        attribute=goal,
        name=_name(consultation, goal),
        findings=None if value is None else findings,
        undecided=[text(each) for each in members if members[each] is None and value is not None],
        incomplete=is_relation and value is not None and not result.certainty(goal),
        at_least=None if least is None else text(least),
        at_most=None if most is None else text(most),
        others=[messages.Option(value=json_value(each), label=text(each)) for each in others],
    )


def _possible(result: Result, goal: str) -> Iterable[object]:
    """The values that a goal declares, or else those that its rules name."""
    decision = result.engine.plan.decisions[result.engine.plan.slots[goal][0]]
    if decision.attribute is None or decision.is_total:
        return ()
    if decision.attribute.kind is m.Kind.BOOLEAN:
        return True, False
    named = [*(clause.constant for clause in decision.clauses), decision.default]
    return decision.attribute.values or dict.fromkeys(decision.type.public(it) for it in named if it is not None)


def _name(consultation: Consultation, name: str) -> str:
    if name in consultation.model.relation:
        return capitalised(spaced(name))
    words = Grounds(consultation.result.explainer, consultation.kb.model).called(name)
    return capitalised(say(words, consultation.language))


def _text(consultation: Consultation, name: str, value: object) -> str:
    model = consultation.model
    return say(Shown(value, None if name in model.relation else model.attribute[name]), consultation.language)
