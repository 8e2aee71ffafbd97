"""What the API takes and gives. The OpenAPI description is made from these."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, NaiveDatetime, Tag, WithJsonSchema


def _encodable(value: object) -> object:
    """JSON can spell half of a surrogate pair, which no reply or log could hold."""
    json.dumps(value, ensure_ascii=False).encode()
    return value


# Only described here: the routine that reads every typed value does the checking, and says what is allowed.
Value = Annotated[
    Any,
    AfterValidator(_encodable),
    WithJsonSchema(
        {
            "anyOf": [
                *({"type": kind} for kind in ("boolean", "number", "string", "null")),
                {"type": "array", "items": {"type": "string"}},
            ],
            "description": "A JSON value, or text as a person would type it. null is unknown.",
        }
    ),
]


class _Taken(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Doubtful(_Taken):
    """An answer that is not quite sure."""

    value: Value
    certainty: float = Field(default=1, ge=0, le=1)


_Given = Annotated[
    Annotated[Value, Tag("value")] | Annotated[Doubtful, Tag("doubtful")],
    Discriminator(lambda given: "doubtful" if isinstance(given, dict) else "value"),
]


class Answers(_Taken):
    answers: dict[str, _Given] = Field(default={}, description='Every answer so far, by input. null is "don\'t know".')
    finish: bool = Field(default=False, description="Conclude from these answers, although there is more to ask.")
    edition: str | None = Field(default=None, description="Refuse with 409 unless the base is still this edition.")


class Turn(Answers):
    ask: str | None = Field(default=None, description="Give this input's question in place of the next one.")


class Wish(Answers):
    attribute: str
    value: Value


class Row(_Taken):
    """A row of the log."""

    date: NaiveDatetime
    log: str = Field(max_length=64)
    content: str = Field(max_length=64)


class Signed(Answers):
    who: str = Field(default="", max_length=200)


class Entry(Signed):
    id: str = Field(min_length=1, max_length=200, description="Made up by the client, once for each consultation.")
    last: Row | None = Field(default=None, description="The `row` of this consultation's last receipt, if any.")


class Base(BaseModel):
    id: str = Field(description="The same for as long as the same file is served.")
    edition: str = Field(description="Changes whenever the base is read again.")
    title: str
    language: str = Field(description="That of the base's text, as far as can be told: `en`, `ru`, `vi` and so on.")
    inputs: list[str]
    goals: list[str]
    logs: bool = Field(description="Whether the server keeps a log.")
    document: str | None = Field(description="The name of the file that `/api/document` gives, if there is one.")
    needs_name: bool = Field(description="Whether the log or the document has a place for `who`.")


class Option(BaseModel):
    value: Value
    label: str


class Explanation(BaseModel):
    roots: list[int] = Field(description="The positions in `steps` of the things explained.")
    steps: list[dict[str, Any]] = Field(description="Each has `kind`, `text`, and the positions of its `supports`.")


class Thing(BaseModel):
    path: str
    title: str


class Question(BaseModel):
    attribute: str = Field(description="The name to answer by.")
    text: str
    about: list[Thing] = Field(description="The things on its path, the outermost first.")
    item: str | None = Field(description="If it asks for the length of a list, what the list's things are called.")
    help: str | None
    language: str
    type: Literal["boolean", "choice", "many", "number", "integer", "date", "time", "datetime", "text"]
    choices: list[Option]
    low: float | None
    high: float | None
    places: int | None = Field(description="The most decimal places that an answer may have.")
    unit: str | None
    hint: str | None = Field(description="The range and the places of a number, in words.")
    reasons: list[str] = Field(description="What the answer helps to decide, in plain sentences.")
    why: Explanation | None = Field(description="The chain from here to a goal. null for a question named by `ask`.")


class Answered(BaseModel):
    attribute: str
    question: str
    value: Value
    text: str = Field(description="The value as people read it.")
    certainty: float
    owner: str | None = Field(description="The path of the thing that it is about.")
    item: str | None
    things: list[Thing] | None = Field(description="Those of a list.")


class Hypothesis(BaseModel):
    value: Value
    text: str
    probability: float


class Belief(BaseModel):
    attribute: str
    name: str
    hypotheses: list[Hypothesis] = Field(description="The most probable first. They need not add up to 1.")


class Finding(BaseModel):
    value: Value
    text: str
    certainty: float


class Conclusion(BaseModel):
    """A goal as people read it."""

    attribute: str
    name: str
    findings: list[Finding] | None = Field(description="Its value, members or rows. null while it is unknown.")
    undecided: list[str] = Field(description="The members of a `many of` that are neither in nor out.")
    incomplete: bool = Field(description="Whether more answers could add rows to a relation that has some.")
    at_least: str | None = Field(default=None, description="The least that an unknown total can come to, in words.")
    at_most: str | None = None
    others: list[Option] = Field(default=[], description="Values that it could have had, for `/api/why-not`.")


class Gap(BaseModel):
    attribute: str
    question: str
    certainty: float | None = Field(description='null if it was not asked, 0 for "don\'t know", or else too little.')
    remarks: list[str] = Field(description="How its answer fell short, and for the first gap why it matters.")


class Outcome(BaseModel):
    """Up to `impasses`, as `kbshell run --json` gives it. A goal of each thing has a list of values."""

    goals: dict[str, Any]
    certainties: dict[str, Any]
    members: dict[str, Any] = Field(default={}, description="Those of each `many of`, surest first.")
    probabilities: dict[str, Any]
    conflicts: list[dict[str, Any]]
    problems: list[dict[str, Any]]
    missing: list[str] = Field(description="The inputs whose want of an answer keeps a goal undecided.")
    impasses: list[dict[str, Any]] = Field(default=[], description="The rules that no answer can settle, and why.")
    reasons: list[str] = Field(default=[], description="Why, in plain sentences.")


class Result(Outcome):
    missing_questions: list[str] = Field(description="Their questions, in the same order.")
    gaps: list[Gap] = Field(description="The questions to go back to, the most pressing first.")
    conclusions: list[Conclusion]
    warnings: list[str] = Field(description="The conflicts, problems and impasses in words.")
    settled: bool = Field(description="false if `finish` cut the consultation short.")
    unasked: list[str]
    how: Explanation


class Absence(BaseModel):
    reasons: list[str]
    why_not: Explanation


class Progress(BaseModel):
    """Exactly one of `question` and `result` is null."""

    question: Question | None
    result: Result | None
    answers: list[Answered] = Field(description="The answers as they were understood.")
    beliefs: list[Belief] = Field(description="Where the hypotheses stand.")


class Receipt(BaseModel):
    added: bool = Field(description="false if the log already had this entry.")
    row: Row | None = Field(default=None, description="Only for an entry that has `last`, be it null.")


class Mistake(BaseModel):
    message: str
    attribute: str | None = Field(default=None, description="The name or path that is at fault, if one is.")
    reason: str | None = Field(default=None, description="What is wrong with that answer, in the visitor's language.")


class Errors(BaseModel):
    errors: list[Mistake]
