"""Asking less never changes the outcome."""

import random
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from benchmarks.workloads import hypotheses_text
from kbshell import Answer, KnowledgeBase
from kbshell import model as m
from kbshell.engine.reference.state import Source
from tests.engine.relations.programs import FLAGS, Program
from tests.random_bases import random_case, random_model


def consulted(kb, case):
    consultation = kb.consult()
    while question := consultation.next_question():
        assert question.attribute not in consultation.answers
        assert question.attribute in str(consultation.why())
        consultation.answer(question.attribute, case.get(question.attribute))
    return consultation


def without_derived(kb, case, asked):
    """The case without the answers that were not asked for and that an attribute's own rules can supply."""
    plan = kb.engine.plan
    spare = [name for name in case if name in kb.model.concluded and name not in asked]
    kept = {name: answer for name, answer in case.items() if name not in spare}
    position = {decision.slot.name: at for at, step in enumerate(plan.steps) for decision in step.decisions}
    for name in sorted(spare, key=position.get):
        verdicts = [kb.run(kept).record.verdicts[slot] for slot in plan.slots[name]]
        if not any(v.source is Source.HYPOTHESES or (v.source is Source.RULES and v.firings) for v in verdicts):
            kept[name] = case[name]
    return kept


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), st.sampled_from([0.0, 0.0, 0.4]))
def test_a_consultation_ends_as_running_every_answer_does(rng, doubted):
    kb = KnowledgeBase(random_model(rng))
    for answered in (1.0, 1.0, 0.8, 0.5):
        case = {name: Answer(*answer) for name, answer in random_case(kb.model, rng, answered, doubted).items()}
        consultation = consulted(kb, case)
        assert consultation.result.goals == kb.run(without_derived(kb, case, consultation.answers)).goals, kb.text


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_no_later_answer_changes_a_contest_of_ranks(rng):
    names, values = "abcd", ("one", "two", "three")[: rng.randint(2, 3)]

    def rule(number):
        tests = [
            rng.choice((m.Flag(name), m.Not(m.Flag(name)))) for name in rng.sample(names, rng.choice((0, 1, 1, 2)))
        ]
        conclusion = m.Assign("x", m.Constant(rng.choice(values)), rng.choice((1, 1, 1, 0.6)))
        learned = m.Learned("id3", 1, 1) if rng.random() < 0.15 else None
        return m.Rule(f"r{number}", m.all_of(tests), (conclusion,), rng.randrange(3), learned=learned)

    goal = m.Attribute("x", m.Kind.CHOICE, values, default=rng.choice((None, "one")))
    attributes = (*(m.Attribute(name, m.Kind.BOOLEAN) for name in names), goal)
    kb = KnowledgeBase(m.Model(attributes=attributes, rules=tuple(map(rule, range(rng.randint(2, 5))))))
    replies, pending = (True, False, None), [{}]
    for answers in pending:
        consultation = kb.consult(answers)
        if question := consultation.next_question():
            pending += [answers | {question.attribute: reply} for reply in replies]
            continue
        for later in product(replies, repeat=len(consultation.unasked)):
            full = kb.run(answers | dict(zip(consultation.unasked, later, strict=True)))
            assert full["x"] == consultation.result["x"], kb.text


@settings(max_examples=60)
@given(st.randoms(use_true_random=True))
def test_no_later_answer_however_graded_changes_the_winner(rng):
    names = [f"q{number}" for number in range(4)]
    shared = {name: (rng.uniform(0.01, 0.99), rng.uniform(0.01, 0.99)) for name in names}

    def triple(name):
        # Equal triples on unequal priors agree on yes and on no, and part only on graded answers.
        odd = rng.choice([(rng.random(), rng.random())] * 6 + [(0.0, 0.5), (0.5, 0.0), (1.0, 0.5)])
        return m.Triple(m.Flag(name), *(shared[name] if rng.random() < 0.6 else odd))

    values = ("a", "b", "c")
    kb = KnowledgeBase(
        m.Model(
            attributes=(*(m.Attribute(n, m.Kind.BOOLEAN) for n in names), m.Attribute("x", m.Kind.CHOICE, values)),
            hypotheses=tuple(
                m.Hypothesis("x", value, rng.uniform(0.01, 0.9), tuple(map(triple, [*names, rng.choice(names)])))
                for value in values
            ),
        )
    )
    consultation = consulted(kb, {name: rng.random() < 0.5 for name in names})
    grades = [None, *(Answer(said, certainty) for said in (True, False) for certainty in (0.3, 0.8, 1))]
    for later in product(grades, repeat=len(consultation.unasked)):
        assert (
            consultation.what_if(dict(zip(consultation.unasked, later, strict=True)))["x"] == consultation.result["x"]
        )


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_so_does_one_over_relations(seed):
    program = Program(seed, flags=True)
    facts = "".join(
        f"\nfact {name}({', '.join(map(str, row))})" for name, rows in program.facts.items() for row in rows
    )
    kb = kbshell.parse(program.text().rpartition("\n")[0] + facts + "\ngoal r5")
    for said in product((True, False, None), repeat=len(FLAGS)):
        case = dict(zip(FLAGS, said, strict=True))
        assert consulted(kb, case).result.goals == kb.run(case).goals


def test_music_names_the_same_winner_on_every_set_of_answers_in_seven_questions():
    kb = kbshell.load("music")

    def weight(answers):
        total = 0
        for hypothesis in kb.model.hypotheses:
            chance = hypothesis.prior
            for triple in hypothesis.triples:
                if (said := answers.get(triple.evidence.attribute)) is not None:
                    chance *= triple.py if said else 1 - triple.py
            total += chance
        return total

    mean, sets, pending = 0, 0, [{}]
    for answers in pending:
        consultation = kb.consult(answers)
        if question := consultation.next_question():
            pending += [answers | {question.attribute: said} for said in (True, False)]
            continue
        mean += weight(answers) * len(answers)
        for rest in product((True, False), repeat=len(consultation.unasked)):
            sets += 1
            later = dict(zip(consultation.unasked, rest, strict=True))
            assert kb.run(answers | later)["genre"] == consultation.result["genre"]
    assert sets == 1024
    assert mean < 7.01


def test_many_hypotheses_are_settled_before_every_question_is_asked():
    kb, rng = kbshell.parse(hypotheses_text(20, 40, 0.3)), random.Random(1)
    case = {name: rng.random() < 0.5 for name in kb.inputs}
    consultation = consulted(kb, case)
    assert consultation.unasked
    assert consultation.result.goals == kb.run(case).goals
