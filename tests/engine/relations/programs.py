"""Random stratified programs, each written both as a knowledge base and for clingo."""

import random
from dataclasses import dataclass
from itertools import product

import clingo

VALUES = range(4)
FLAGS = ("f0", "f1")


@dataclass
class Rule:
    """`body` holds conjuncts in the language; `alternatives` holds the whole bodies that clingo gets."""

    head: tuple[str, str]
    body: list[str]
    alternatives: list[list[str]]


class Program:
    """Relations r0 and r1 are given. Each later pair is one stratum, and may be recursive."""

    def __init__(self, seed, flags=False):
        self.rng = rng = random.Random(seed)
        self.flags = flags
        self.widths = {f"r{i}": rng.randint(1, 3 if i % 2 else 2) for i in range(6)}
        self.facts = {
            name: sorted({tuple(rng.choices(VALUES, k=width)) for _ in range(rng.randint(2, 9) if name < "r2" else 1)})
            for name, width in self.widths.items()
        }
        self.rules = [self._rule(rng.randrange(2, 6)) for _ in range(rng.randint(3, 8))]

    def text(self, rng=None, kind="integer"):
        """With `rng`, the rules and their conditions come in a random order."""
        shuffled = (lambda items: rng.sample(items, len(items))) if rng else list
        lines = [f"attribute {flag}: boolean" for flag in FLAGS]
        for name, width in self.widths.items():
            lines.append(f"relation {name}({', '.join(f'c{i}: {kind}' for i in range(width))})")
        for number, rule in enumerate(shuffled(self.rules)):
            lines.append(f"rule n{number} if {' and '.join(shuffled(rule.body))} then {rule.head[0]}")
        return "\n".join([*lines, f"goal {', '.join(self.widths)}"])

    def solved(self, flags=()):
        """Clingo's one model."""
        lines = [f"{name}({','.join(map(str, row))})." for name, rows in self.facts.items() for row in rows]
        lines += [f"{rule.head[1]} :- {', '.join(body)}." for rule in self.rules for body in rule.alternatives]
        control = clingo.Control(["--warn=none", "0"])
        control.add("\n".join([*lines, *(f"{flag}." for flag in flags)]))
        control.ground()
        with control.solve(yield_=True) as models:
            (atoms,) = [model.symbols(atoms=True) for model in models]
        return {
            name: {tuple(a.number for a in atom.arguments) for atom in atoms if atom.name == name}
            for name in self.widths
        }

    def _rule(self, target):
        rng, bound = self.rng, []
        lower, level = target - target % 2, target - target % 2 + 2
        conjuncts = [[self._pattern(level, bound, binds=True)] for _ in range(rng.randint(1, 3))]
        if not bound:
            bound.append("a")
            conjuncts.append([("?a = 1", "A = 1")])
        for _ in range(rng.randint(0, 3)):
            conjuncts.append(self._extra(lower, level, bound))
        terms = [self._term(bound) for _ in range(self.widths[f"r{target}"])]
        if rng.random() < 0.2:
            name = rng.choice(bound)
            terms[0] = f"?{name} + 1", f"{name.upper()} + 1"
            conjuncts.append([(f"?{name} < 4", f"{name.upper()} < 4")])
        body = [f"({' or '.join(ours for ours, _ in options)})" for options in conjuncts]
        return Rule(_atom(f"r{target}", terms), body, [[theirs for _, theirs in each] for each in product(*conjuncts)])

    def _extra(self, lower, level, bound):
        """The branches of one more conjunct."""
        rng, choice = self.rng, self.rng.randrange(6)
        if choice == 0:
            return [self._test(lower, level, bound) for _ in range(rng.randint(2, 3))]
        if choice == 1:
            name, fresh = rng.choice(bound), f"e{len(bound)}"
            bound.append(fresh)
            offsets = rng.sample(range(3), rng.randint(1, 2))
            return [(f"?{fresh} = abs(?{name} - {n})", f"{fresh.upper()} = |{name.upper()} - {n}|") for n in offsets]
        if choice == 2:
            return [self._aggregate(lower, bound)]
        if choice == 3:
            tests = [self._test(lower, level, bound) for _ in range(3)]
            ours = f"at least 2 of ({', '.join(ours for ours, _ in tests)})"
            return [(ours, f"{tests[i][1]}, {tests[j][1]}") for i, j in ((0, 1), (0, 2), (1, 2))]
        return [self._test(lower, level, bound)]

    def _test(self, lower, level, bound):
        rng, choice = self.rng, self.rng.randrange(5 if self.flags else 3)
        if choice == 0:
            return tuple(f"not {text}" for text in self._pattern(lower, bound))
        if choice == 1:
            return self._pattern(level, bound)
        if choice == 2:
            name, sign, other = rng.choice(bound), rng.choice(["=", "!=", "<", ">="]), self._term(bound)
            return f"?{name} {sign} {other[0]}", f"{name.upper()} {sign} {other[1]}"
        return (rng.choice(["", "not "]) + rng.choice(FLAGS),) * 2

    def _aggregate(self, lower, bound):
        rng = self.rng
        name, function = f"r{rng.randrange(lower)}", rng.choice(["count", "sum", "min", "max"])
        terms = [("?v", "V")] + [
            self._term(bound) if rng.random() < 0.6 else ("_", f"W{i}") for i in range(1, self.widths[name])
        ]
        ours, theirs = _atom(name, terms)
        inside = ours if function == "count" else f"?v where {ours}"
        tuples = f"#{function} {{ {','.join(term for _, term in terms)} : {theirs} }}"
        if function in ("min", "max"):
            fresh = f"m{len(bound)}"
            bound.append(fresh)
            return f"?{fresh} = {function}({inside})", f"{fresh.upper()} = {tuples}, #inf < {fresh.upper()} < #sup"
        sign, size = rng.choice(["=", "<", ">="]), rng.randrange(4)
        return f"{function}({inside}) {sign} {size}", f"{tuples} {sign} {size}"

    def _pattern(self, below, bound, binds=False):
        rng, terms = self.rng, []
        name = f"r{rng.randrange(below)}"
        for _ in range(self.widths[name]):
            if rng.random() < 0.15:
                terms.append(("_", "_"))
            elif binds and rng.random() < 0.9:
                variable = rng.choice("abcd")
                bound += [variable] * (variable not in bound)
                terms.append((f"?{variable}", variable.upper()))
            elif bound and rng.random() < 0.2:
                variable = rng.choice(bound)
                terms.append((f"?{variable} - 1", f"{variable.upper()} - 1"))
            else:
                terms.append(self._term(bound))
        return _atom(name, terms)

    def _term(self, bound):
        if bound and self.rng.random() < 0.85:
            variable = self.rng.choice(bound)
            return f"?{variable}", variable.upper()
        return (str(self.rng.choice(VALUES)),) * 2


def _atom(name, terms):
    return tuple(f"{name}({', '.join(term[side] for term in terms)})" for side in (0, 1))
