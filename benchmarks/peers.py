"""The layered workload in CLIPS and in ZEN. Each peer gives the set of goals that are true."""

import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import clips
import zen
from clips._clips import lib

from benchmarks.workloads import INTEGER_INPUTS, SYMBOL_INPUTS, Layered, Test

_INPUTS = SYMBOL_INPUTS + INTEGER_INPUTS


def mend_clipspy() -> None:
    """clipspy 1.0.6 never releases a fact that Python has touched, which slows CLIPS tenfold over a long run."""

    def release(fact: clips.facts.Fact) -> None:
        with suppress(AttributeError, TypeError):
            lib.ReleaseFact(fact._fact)

    clips.facts.Fact.__del__ = release


def clips_environment(source: str) -> clips.Environment:
    mend_clipspy()
    environment = clips.Environment()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "base.clp").write_text(source)
        environment.load(str(Path(folder, "base.clp")))
    return environment


def clips_source(base: Layered, style: str = "plain") -> str:
    """One template fact a case. A goal's rules add its name to a global, the cheapest way to hand it to Python."""
    lines = [
        "(defglobal ?*goals* = (create$))",
        f"(deftemplate case {' '.join(f'(slot {name})' for name in _INPUTS)})",
    ]
    for layer in base.layers:
        for name, rules in layer.items():
            action = f"(bind ?*goals* ?*goals* {name})" if layer is base.layers[-1] else f"(assert ({name}))"
            lines += [f"(defrule {name}_{i} {_patterns(tests, style)} => {action})" for i, tests in enumerate(rules)]
    lines.append("(deffunction conclude () (run) (bind ?found ?*goals*) (bind ?*goals* (create$)) (retract *) ?found)")
    return "\n".join(lines)


def _patterns(tests: list[Test], style: str) -> str:
    """A missing answer is CLIPS's nil, which fails every test."""
    known = "~nil&" * ("missing" in style)

    def constraint(name: str, comparator: str, value: object) -> str:
        if name not in INTEGER_INPUTS:
            return f"{known}~{value}" if comparator == "!=" else str(value)
        left, right = (f"(+ (* ?{name} 2) 1)", value * 2 + 1) if style == "arithmetic" else (f"?{name}", value)
        return f"?{name}&{known}:({comparator} {left} {right})"

    slots = [f"({test.name} {constraint(*test)})" for test in tests if test.comparator]
    flags = [f"({test.name})" for test in tests if not test.comparator]
    return " ".join([*flags, f"(case {' '.join(slots)})"] if slots else flags)


class Clips:
    def __init__(self, source: str) -> None:
        self._environment = clips_environment(source)
        self._template = self._environment.find_template("case")
        self._conclude = self._environment.find_function("conclude")

    @staticmethod
    def prepared(case: dict[str, object]) -> dict[str, object]:
        return {name: clips.Symbol(value) if isinstance(value, str) else value for name, value in case.items()}

    def run(self, prepared: dict[str, object]) -> tuple[str, ...]:
        """A goal's name for each of its rules that fired."""
        self._template.assert_fact(**prepared)
        return self._conclude()

    def loop_over(self, cases: list[dict[str, object]]) -> Callable[[], int]:
        """Compiles the cases into the engine. The function runs them all there, and counts the goal rules fired."""
        facts = [" ".join(f"({name} {value})" for name, value in case.items()) for case in cases]
        steps = " ".join(f"(assert (case {fact})) (bind ?fired (+ ?fired (length$ (conclude))))" for fact in facts)
        self._environment.build(f"(deffunction run-all () (bind ?fired 0) {steps} ?fired)")
        return self._environment.find_function("run-all")


def zen_decision(base: Layered, style: str = "plain") -> "zen.ZenDecision":
    """One expression node a layer."""
    nodes = [{"id": "input", "type": "inputNode"}]
    for number, layer in enumerate(base.layers):
        expressions = [
            {
                "id": name,
                "key": name,
                "value": " or ".join(f"({' and '.join(_zen(test, style) for test in rule)})" for rule in rules),
            }
            for name, rules in layer.items()
        ]
        content = {"expressions": expressions, "passThrough": layer is not base.layers[-1]}
        nodes.append({"id": f"layer{number}", "type": "expressionNode", "content": content})
    nodes.append({"id": "output", "type": "outputNode"})
    graph = {
        "nodes": [node | {"name": node["id"], "position": {"x": 0, "y": 0}} for node in nodes],
        "edges": [
            {"id": f"edge{i}", "type": "edge", "sourceId": nodes[i]["id"], "targetId": node["id"]}
            for i, node in enumerate(nodes[1:])
        ],
    }
    return zen.ZenEngine().create_decision(zen.ZenDecisionContent(json.dumps(graph)))


def _zen(test: Test, style: str) -> str:
    name, comparator, value = test
    if not comparator:
        return name
    if style == "arithmetic" and name in INTEGER_INPUTS:
        return f"{name} * 2 + 1 {comparator} {value * 2 + 1}"
    known = f"{name} != null and " * ("missing" in style and comparator != "=")
    return f"{known}{name} {'==' if comparator == '=' else comparator} {value!r}"
