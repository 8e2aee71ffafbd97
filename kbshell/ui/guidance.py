"""What the prompt and the page both tell a person: what to type, what went wrong, and what to do next."""

import math
from collections.abc import Iterator

from kbshell.api.consultation import Consultation, Gap
from kbshell.diagnostics import KBError
from kbshell.model import Attribute, Kind
from kbshell.values.spoken import Percent, Shown
from kbshell.words import Joined, Message, Plural, say


def number_hint(attribute: Attribute) -> str:
    low, high = (end if end is not None and math.isfinite(end) else None for end in (attribute.low, attribute.high))
    words: list[str] = [Message("a whole number") if attribute.kind is Kind.INTEGER else Message("a number")]
    words += [] if low is None else [Message("from {least}", least=Shown(low))]
    words += [] if high is None else [Message("up to {most}", most=Shown(high))]
    if attribute.places is None:
        return Joined(" ", words)
    places = Plural("to {count} decimal place", "to {count} decimal places", attribute.places)
    return Joined(", ", (Joined(" ", words), places))


def mistake_in(name: str | None, error: KBError, language: str) -> str:
    """What is wrong with an answer, without its name, for a reader who has the question in view."""
    words = error.diagnostics[0].message
    return say(words, language).partition(": ")[2] if words.startswith(f"{name}: ") else say(words, language)


def remarks_on(consultation: Consultation, gap: Gap, is_first: bool) -> Iterator[str]:
    """Why an answer fell short, and for the first, why it matters."""
    if gap.certainty:
        doubt = Message("You were {share} sure of this, which is too little to go on.", share=Percent(gap.certainty))
        yield say(doubt, consultation.language)
    elif gap.certainty is not None:
        yield say(Message("You did not know this, and the result depends on it."), consultation.language)
    if is_first and gap.certainty is not None and (reopened := consultation.reopened(gap.question.attribute)):
        yield from reopened.reasons_for_asking().sentences
