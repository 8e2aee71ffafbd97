"""Which questions are asked, and in what order."""

import pytest

import kbshell

FLAGS = "".join(f"attribute {name}: boolean\n" for name in "abcd")
GOAL = "attribute x: one | two | three\ngoal x\n"


def asked(text, ask_all=False, **case):
    """The questions put to someone who knows only these answers."""
    consultation = kbshell.parse(text.replace("; ", "\n    ")).consult(ask_all=ask_all)
    while question := consultation.next_question():
        consultation.answer(question.attribute, case.get(question.attribute))
    return " ".join(consultation.answers)


@pytest.mark.parametrize(
    ("rules", "case", "expected"),
    [
        ("rule r; if c and a and b; then x = one", {"a": 1, "b": 1, "c": 1}, "c a b"),
        ("rule r; if c and a and b; then x = one", {"a": 0, "c": 1}, "c a"),
        ("rule r; if a or b; then x = one", {"a": 1}, "a"),
        ("rule r; if at least 2 of (a, b, c, d); then x = one", {"a": 1, "b": 0, "c": 1}, "a b c"),
        # The rule can no longer fire, and ruling it out would let nothing else through.
        ("rule r; if a and b; then x = one", {}, "a"),
        ("rule r; if a and b; then x = one; priority 1\nrule s; if c; then x = two", {"b": 0, "c": 1}, "a b c"),
        # An exception that stays open silences what is below it for good.
        ("rule r; if a; then x = one; priority 1\nrule s; if c; then x = two", {}, "a"),
        (
            "rule r; if a and b; then x = two; priority 1\nrule s; if a or c; then x = one; priority 2\n"
            "rule t; then x = one",
            {"b": 1, "c": 1},
            "a c",
        ),
        (
            "rule r; if a; then x = one; priority 1\nrule s; if b; then x = one; priority 1\n"
            "rule t; then x = one\nrule rival; then x = two",
            {"b": 1},
            "a b",
        ),
        ("rule low; if a; then x = one\nrule high; if b; then x = two; priority 1", {"b": 1}, "b"),
        ("rule r; if a; then x = one\nrule s; if b; then x = one", {"a": 1}, "a"),
        ("rule r; if a; then x = one\nrule rival; if b; then x = two", {"a": 1}, "a b"),
        ("rule r; if a; then x = one\nrule weak; if b; then x = two certainty 0.5", {"a": 1}, "a"),
        ("rule r; if a; then x = one certainty 0.5\nrule s; if b; then x = one certainty 0.5", {"a": 1}, "a b"),
        (
            "rule r; if a and d; then x = one\nrule s; if b and c; then x = two\nrule t; if b; then x = three",
            {"a": 0, "b": 0},
            "b a",
        ),
        ("rule r; if a is unknown; then x = one; priority 1\nrule s; if b; then x = two", {"a": 1}, "a b"),
        (
            "rule r; if a; then x = one; learned id3 covers 1 of 1\n"
            "rule fallback; then x = two; priority -1; learned id3 covers 1 of 1",
            {"a": 1},
            "a",
        ),
    ],
)
def test_rules(rules, case, expected):
    assert asked(FLAGS + GOAL + rules, **case) == expected


def test_the_cheaper_rule_is_tried_first():
    text = "attribute a: boolean; cost 5\nattribute b: boolean\n" + GOAL
    assert asked(text + "rule r; if a; then x = one\nrule s; if b; then x = one", b=1) == "b"


def test_rules_are_tried_before_the_question_and_the_question_before_the_default():
    text = 'attribute a: boolean\nattribute x: boolean; ask "X?"; default no\ngoal x\nrule r; if a; then x'
    assert (asked(text, a=1), asked(text, a=0)) == ("a", "a x")


def test_a_question_waits_for_its_condition_and_for_what_it_quotes():
    text = (
        'attribute age: integer; ask "How old is {pet}?" if owns\nattribute pet: text\nattribute owns: boolean\n'
        "attribute old: boolean\nrule r; if age > 9; then old"
    )
    assert (asked(text, owns=0), asked(text, owns=1, pet="Rex")) == ("owns", "owns pet age")
    assert kbshell.parse(text.replace("; ", "\n    ")).consult({"pet": "Rex"}).question("age").text == "How old is Rex?"


def test_asking_all_keeps_the_written_order_and_skips_what_does_not_apply():
    text = FLAGS + 'attribute e: boolean; ask "E?" if a\n' + GOAL + "rule r; if d; then x = one"
    assert (asked(text, True, a=0), asked(text, True, a=1)) == ("a b c d", "a b c d e")


def test_in_a_cycle_no_more_is_asked_than_determines_the_rest():
    text = "".join(f'attribute {name}: number; ask "{name}?"\n' for name in "vir") + (
        "attribute p: number\ngoal p\nrule volts; then v = i * r\nrule amps; then i = v / r\n"
        "rule ohms; then r = v / i\nrule watts; then p = v * i"
    )
    assert len(asked(text, v=6, i=2, r=3).split()) == 2


def test_a_rule_on_a_probability_needs_only_the_evidence_that_could_cross_its_threshold():
    text = FLAGS + (
        "attribute x: one | two\nattribute alarm: boolean; default no\ngoal alarm\n"
        "hypothesis x = one; prior 0.5; (b, 0.55, 0.45) (a, 0.99, 0.01)\nhypothesis x = two; prior 0.5; (c, 0.9, 0.1)\n"
        "rule r; if probability(x = one) > 0.6; then alarm"
    )
    assert (asked(text, a=1), asked(text, a=0), asked(text)) == ("a", "a", "a")


def test_evidence_on_one_answer_is_not_counted_as_if_it_could_all_hold_at_once():
    text = FLAGS + (
        "attribute n: integer\nattribute x: one | two\nhypothesis x = one; prior 0.5; (a, 0.9, 0.1)\n"
        "hypothesis x = two; prior 0.5; (n = 1, 0.04, 0.01) (n = 2, 0.04, 0.01) (n = 3, 0.04, 0.01)"
    )
    assert asked(text, a=1) == "a"


def test_a_relation_asks_for_what_its_rules_read():
    text = FLAGS + (
        "relation edge(x, y)\nrelation road(x, y)\nattribute far: boolean\nfact edge(p, q)\n"
        "rule open; if a and edge(?x, ?y) and b; then road(?x, ?y)\nrule r; if road(p, q); then far"
    )
    assert (asked(text, a=0), asked(text, a=1, b=1)) == ("a", "a b")


@pytest.mark.parametrize(
    ("rules", "case", "expected"),
    [
        # A fact that is found stays, however incomplete its relation is.
        ("rule p; if a; then n(1)\nrule q; if b; then n(2)\nrule r; if n(1); then x = one", {"a": 1}, "a"),
        ("rule p; if a is unknown; then n(1)\nrule r; if n(1); then x = one", {"a": 1}, "a"),
        ("fact n(1)\nrule r; if n(?v) and (a or b) and c; then x = one", {"a": 1}, "a c"),
        ("fact n(1)\nrule r; if (a and n(1)) or (b and n(2)); then x = one", {}, "a"),
        # The open rule adds nothing if k is 1, and then the count is known.
        ("fact n(1)\nrule p; if a; then n(k)\nrule r; if count(n(_)) = 1; then x = one", {"k": 1}, "a k"),
        ("rule p; if a; then n(k)\nrule r; if count(n(_)) = 1; then x = one", {"k": 1}, "a"),
    ],
)
def test_rules_over_relations(rules, case, expected):
    assert asked(f"{FLAGS}{GOAL}relation n(v: integer)\nattribute k: integer\n{rules}", **case) == expected


@pytest.mark.parametrize(
    ("user", "folder", "count"), [("ada", "billing", 2), ("ben", "billing", 2), ("cam", "payroll", 3)]
)
def test_a_rule_over_relations_asks_no_more_once_its_matches_decide_it(user, folder, count):
    assert len(asked(kbshell.load("access").text, user=user, folder=folder).split()) == count


def test_a_chain_of_thousands_of_rules_is_asked_and_explained():
    size = 3000
    text = "".join(f"attribute s{n}: boolean\n" for n in range(size + 1))
    kb = kbshell.parse(text + "".join(f"rule r{n}\n if s{n}\n then s{n + 1}\n" for n in range(size)))
    consultation = kb.consult()
    assert consultation.next_question().attribute == "s0"
    assert len(consultation.why().rules) == size
    consultation.answer("s0", True)
    proof = consultation.result.how()
    assert len(proof.rules) == size
    assert len(str(proof)) < 200 * size
