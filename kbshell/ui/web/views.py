"""A base and a consultation as the API's messages."""

import math

from kbshell import model as m
from kbshell.api.consultation import Consultation, Gap
from kbshell.engine.answers import Answer
from kbshell.engine.json_form import json_value
from kbshell.engine.result import Result
from kbshell.ui.logbook import digest
from kbshell.ui.web import messages
from kbshell.ui.web.editions import Edition
from kbshell.values import show_value
from kbshell.values.languages import base_language, language_of


def base_view(edition: Edition, logs: bool) -> messages.Base:
    kb = edition.kb
    return messages.Base(
        id=digest(str(kb.path and kb.path.resolve())),
        edition=edition.name,
        title=kb.model.title or (kb.path.stem if kb.path else "kbshell"),
        language=base_language(kb.model),
        inputs=list(kb.inputs),
        goals=list(kb.goals),
        logs=logs,
    )


def progress_view(consultation: Consultation, language: str, ask: str | None = None) -> messages.Progress:
    question = _question(consultation, language, ask)
    return messages.Progress(
        question=question,
        result=None if question else _result(consultation),
        answers=[_answered(consultation, name, given) for name, given in consultation.answers.items()],
        beliefs=_beliefs(consultation),
    )


def _question(consultation: Consultation, language: str, ask: str | None) -> messages.Question | None:
    question = consultation.next_question() if ask is None else consultation.question(ask)
    if question is None:
        return None
    definition = question.definition
    low, high = (end if end is not None and math.isfinite(end) else None for end in (definition.low, definition.high))
    return messages.Question(
        attribute=question.attribute,
        text=question.text,
        help=definition.help,
        language=language_of(question.text, language),
        type=json_value(definition.kind),
        choices=[messages.Option(value=value, label=label) for value, label in question.choices.items()],
        low=low,
        high=high,
        places=definition.places,
        unit=definition.unit,
        why=messages.Explanation(**consultation.why().to_json()) if ask is None else None,
    )


def _answered(consultation: Consultation, name: str, given: object) -> messages.Answered:
    question = consultation.question(name)
    answer = given if isinstance(given, Answer) else Answer(given, float(given is not None))
    return messages.Answered(
        attribute=name,
        question=question.text,
        value=json_value(answer.value),
        text=show_value(answer.value, question.definition),
        certainty=answer.certainty,
    )


def _beliefs(consultation: Consultation) -> list[messages.Belief]:
    model, goals = consultation.kb.model, set(consultation.kb.goals)
    guessed = dict.fromkeys(hypothesis.attribute for hypothesis in model.hypotheses)
    beliefs = []
    for name in sorted(guessed, key=lambda name: name not in goals):
        hypotheses = [
            messages.Hypothesis(value=json_value(value), text=show_value(value, model.attribute[name]), probability=p)
            for value, p in consultation.result.probabilities(name).items()
        ]
        if hypotheses:
            beliefs.append(messages.Belief(attribute=name, hypotheses=hypotheses))
    return beliefs


def _result(consultation: Consultation) -> messages.Result:
    result = consultation.result
    return messages.Result(
        **result.to_json(),
        missing_questions=[consultation.question(name).text for name in result.missing],
        gaps=[_gap(consultation, gap, not position) for position, gap in enumerate(consultation.gaps())],
        conclusions=[_conclusion(result, goal) for goal in consultation.kb.goals],
        warnings=[str(trouble) for trouble in (*result.conflicts, *result.problems, *result.impasses)],
        settled=consultation.is_settled,
        unasked=list(consultation.unasked),
        how=messages.Explanation(**result.how().to_json()),
    )


def _gap(consultation: Consultation, gap: Gap, is_first: bool) -> messages.Gap:
    name = gap.question.attribute
    reopened = consultation.reopened(name) if is_first and gap.certainty is not None else None
    why = messages.Explanation(**reopened.why().to_json()) if reopened else None
    return messages.Gap(attribute=name, question=gap.question.text, certainty=gap.certainty, why=why)


def _conclusion(result: Result, goal: str) -> messages.Conclusion:
    attribute, value = result.engine.plan.model.attribute.get(goal), result[goal]
    if value is None:
        least, most = (None if end is None else show_value(end, attribute) for end in result.bounds(goal))
        return messages.Conclusion(
            attribute=goal, findings=None, undecided=[], incomplete=False, at_least=least, at_most=most
        )
    undecided = []
    if attribute is None:
        found = [(row, ", ".join(map(show_value, row)), 1.0) for row in sorted(value)]
    elif attribute.kind is m.Kind.MANY:
        members = result.members(goal)
        found = [(each, show_value(each, attribute), sure) for each, sure in result.certainties(goal).items()]
        undecided = [show_value(each, attribute) for each in members if members[each] is None]
    else:
        found = [(value, show_value(value, attribute), result.certainty(goal))]
    findings = [messages.Finding(value=json_value(each), text=text, certainty=sure) for each, text, sure in found]
    incomplete = attribute is None and not result.certainty(goal)
    return messages.Conclusion(attribute=goal, findings=findings, undecided=undecided, incomplete=incomplete)
