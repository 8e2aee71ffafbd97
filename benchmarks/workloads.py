"""Generated bases: layered rules in several styles, and hypotheses."""

import math
import operator
import random
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbshell import Answer

SYMBOL_INPUTS = [f"s{i}" for i in range(20)]
INTEGER_INPUTS = [f"n{i}" for i in range(10)]
SYMBOLS = ["red", "green", "blue", "grey"]
DENSITIES = {"sparse": 0.1, "dense": 0.4}
STYLES = (
    "plain", "defaults", "priorities", "arithmetic", "concluded numbers", "certainties", "one uncertain answer",
    "a third missing", "a third missing, defaults",
)  # fmt: skip
_LAYERS, _RULES_EACH, _SAMPLE, _TRIES = 4, 5, 1000, 16
_OPERATORS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}


class Test(NamedTuple):
    """A comparison of an input with a constant or, without a comparator, a flag of the layer below."""

    name: str
    comparator: str = ""
    value: object = None

    def __str__(self) -> str:
        return f"{self.name} {self.comparator} {self.value}" if self.comparator else self.name


@dataclass
class Layered:
    """For each layer, each boolean attribute's rules, as lists of tests. The last layer are the goals."""

    layers: list[dict[str, list[list[Test]]]]

    @property
    def goals(self) -> list[str]:
        return list(self.layers[-1])

    def text(self, style: str = "plain") -> str:
        """The base in the language. In the plain style, what no rule concludes has no value."""
        lines = [f"attribute {name}: {' | '.join(SYMBOLS)}" for name in SYMBOL_INPUTS]
        lines += [f"attribute {name}: integer 0..99" for name in INTEGER_INPUTS]
        kind = "boolean" if style in ("plain", "a third missing", "one uncertain answer") else "boolean\n    default no"
        kind = "number" if style == "concluded numbers" else kind
        lines += [f"attribute {name}: {kind}" for layer in self.layers for name in layer]
        lines.append(f"goal {', '.join(self.goals)}")
        for name, rules in (item for layer in self.layers for item in layer.items()):
            lines += [_rule_text(name, number, tests, style) for number, tests in enumerate(rules)]
        return "\n".join(lines) + "\n"


def _rule_text(name: str, number: int, tests: list[Test], style: str) -> str:
    words = [str(test) for test in tests]
    if style == "arithmetic":
        words = [
            f"{t.name} * 2 + 1 {t.comparator} {t.value * 2 + 1}" if t.name in INTEGER_INPUTS else str(t) for t in tests
        ]
    conclusion = name
    if style == "priorities":
        conclusion = f"{'not ' * (number % 2)}{name}\n    priority {number}"
    elif style == "concluded numbers":
        words = [word if test.comparator else f"{word} > 0" for word, test in zip(words, tests, strict=True)]
        conclusion = f"{name} += {INTEGER_INPUTS[number]} * 1.5 + 0.25"
    elif style == "certainties":
        conclusion = f"{name} certainty 0.{9 - number}"
    return f"rule {name}_{number}\n    if {' and '.join(words)}\n    then {conclusion}"


def layered(rules: int, density: float, seed: int = 0) -> Layered:
    """Each rule is the best of a few random ones at making `density` of the conclusions true on a sample."""
    rng, sample = random.Random(seed), cases(_SAMPLE, seed)
    tests = [Test(name, sign, value) for name in SYMBOL_INPUTS for sign in ("=", "!=") for value in SYMBOLS]
    numeric = [Test(name, sign, value) for name in INTEGER_INPUTS for sign in "<>" for value in range(5, 95)]
    holds = {
        test: int.from_bytes(np.packbits(_OPERATORS[test.comparator](sample[test.name], test.value).to_numpy()))
        for test in tests + numeric
    }
    wanted = _SAMPLE * (1 - (1 - density) ** (1 / _RULES_EACH))

    def rows(rule: list[Test]) -> int:
        return reduce(operator.and_, map(holds.__getitem__, rule))

    def miss(rule: list[Test]) -> float:
        return abs(math.log((rows(rule).bit_count() + 1) / wanted))

    def candidate(below: list[Test]) -> list[Test]:
        chosen = [rng.choice(below)] if below else []
        size = rng.randint(2, 5)
        while len(chosen) < size:
            test = rng.choice(rng.choice([tests, tests, numeric, *[below] * (2 * bool(below))]))
            if all(test.name != other.name for other in chosen):
                chosen.append(test)
        return chosen

    layers, below = [], []
    for level in range(_LAYERS):
        layer = {}
        for name in (f"d{level}_{i}" for i in range(rules // _LAYERS // _RULES_EACH)):
            layer[name] = [min((candidate(below) for _ in range(_TRIES)), key=miss) for _ in range(_RULES_EACH)]
            holds[Test(name)] = reduce(operator.or_, map(rows, layer[name]))
        layers.append(layer)
        below = [Test(name) for name in layer]
    return Layered(layers)


def cases(count: int, seed: int = 1, style: str = "plain") -> pd.DataFrame:
    """Cases for a layered base, with text in pandas' default type. They are complete and certain in most styles."""
    rng = np.random.default_rng(seed)
    symbols = pd.Series(SYMBOLS).array
    columns = {name: symbols.take(rng.integers(0, len(SYMBOLS), count)) for name in SYMBOL_INPUTS}
    frame = pd.DataFrame(columns | {name: rng.integers(0, 100, count) for name in INTEGER_INPUTS})
    if style == "one uncertain answer":
        return frame.assign(**{"s0 (certainty)": rng.integers(5, 10, count) / 10})
    return frame.mask(rng.random(frame.shape) < 1 / 3) if style.startswith("a third missing") else frame


def listed(frame: pd.DataFrame) -> list[dict[str, object]]:
    """The cases as `kb.run` takes them."""
    found = []
    for row in frame.to_dict("records"):
        certainty = row.pop("s0 (certainty)", None)
        case = {name: int(cell) if name in INTEGER_INPUTS else cell for name, cell in row.items() if cell == cell}
        found.append(case | {"s0": Answer(case["s0"], certainty)} if certainty else case)
    return found


def hypotheses_text(outcomes: int, questions: int, density: float = 1.0, seed: int = 0) -> str:
    """A Bayesian base in which each outcome has a triple for `density` of the questions q0, q1 and so on."""
    rng = random.Random(seed)
    lines = [f'attribute q{i}: boolean\n    ask "Question {i}?"' for i in range(questions)]
    lines.append(f"attribute outcome: {' | '.join(f'h{i}' for i in range(outcomes))}")
    for outcome in range(outcomes):
        lines.append(f"hypothesis outcome = h{outcome}\n    prior {rng.uniform(0.2, 1) / outcomes:.6f}")
        for question in sorted(rng.sample(range(questions), max(1, round(questions * density)))):
            lines.append(f"    (q{question}, {rng.uniform(0.05, 0.95):.2f}, {rng.uniform(0.05, 0.95):.2f})")
    return "\n".join(lines) + "\n"
