"""The manual's page on lists, followed as literally as `naive` follows the rest."""

import re
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction

from kbshell import Answer
from kbshell import model as m
from tests.engine.naive import (
    BARRED,
    ENDLESS,
    FORMULAS,
    UNKNOWN,
    Naive,
    TooHard,
    equal,
    outside,
    parts,
    written_out,
)


def naive_with_lists(model, case):
    """The things of a list whose question does not apply are dropped, and the case is run again."""
    naive = NaiveLists(model, case)
    barred = {path for path, count in naive.counts.items() if count and naive.value(path) == 0}
    return NaiveLists(model, case, barred) if barred else naive


class NaiveLists(Naive):
    """Every thing has attributes of its own. Each aggregate has one too, which `decide` works out from `tallies`.

    A row of a table that fills a list makes a thing such as `notes[row 2]`, which is there if `notes[row 2]?` holds.
    """

    def __init__(self, model, case, barred=()):
        self.written, self.barred = model, barred
        self.owner_of = {item: name for name, item in model.lists.items()}
        self.things, self.counts, self.tallies, self.answers = {}, {}, {}, {}
        self.flat = {"attributes": [], "groups": [], "facts": [], "rules": [], "hypotheses": []}
        self.fillers = {table.fills: table for table in model.tables if table.fills}
        self.source = written_out(replace(model, tables=tuple(table for table in model.tables if not table.fills)))
        for thing in list(self.gather("", {"": ""}, case)):
            self.spell_out(*thing)
        super().__init__(
            m.Model(functions=model.functions, **{k: tuple(v) for k, v in self.flat.items()}), self.answers
        )

    def owner(self, name):
        return self.owner_of.get(name.split(".")[0], "") if "." in name else ""

    def around(self, owner):
        return [*self.around(self.owner(owner)), owner] if owner else []

    def path(self, name, paths):
        if second := re.fullmatch(r".*\[\?(\w+)\]\.(.*)", name):
            return f"{paths[second[1]]}.{second[2]}"
        return f"{paths[self.owner(name)]}.{name.split('.', 1)[1]}" if self.owner(name) else name

    def gather(self, owner, paths, cells, row=None):
        yield owner, paths, cells, row
        for listed in (name for name in self.written.lists if self.owner(name) == owner):
            path, given = self.path(listed, paths), cells.get(listed.split(".")[-1])
            if listed in self.fillers:
                members = [(f"row {at}", {}, at) for at in range(1, len(self.fillers[listed].rows) + 1)]
            else:
                members = [(at, each, None) for at, each in enumerate(given or (), 1) if path not in self.barred]
                self.counts[path] = len(members)
            self.things[path] = [paths | {listed: f"{path}[{label}]"} for label, _, _ in members]
            for inner, (_, each, at) in zip(self.things[path], members, strict=True):
                yield from self.gather(listed, inner, each, at)

    def presence(self, paths, owners):
        return [m.Flag(f"{paths[listed]}?") for listed in owners if listed in self.fillers]

    def spell_out(self, owner, paths, cells, row):
        flat, path = self.flat, paths[owner]

        def own(statements, name_of):
            return [self.placed(each, paths) for each in statements if self.owner(name_of(each)) == owner]

        for attribute in (each for each in self.source.attributes if self.owner(each.name) == owner):
            name, given = self.path(attribute.name, paths), cells.get(attribute.name.split(".")[-1])
            otherwise = 0 if attribute.item and attribute.ask_if else attribute.otherwise
            ask_if = self.placed(attribute.ask_if, paths)
            flat["attributes"].append(replace(attribute, name=name, item=None, ask_if=ask_if, otherwise=otherwise))
            if given is not None:
                given = len(given) if attribute.item else given
                self.answers[name] = (given.value, given.certainty) if isinstance(given, Answer) else (given, 1)
            for each in self.fillers[attribute.name].rows if attribute.name in self.fillers else ():
                flat["rules"].append(m.Rule("", self.test_of(each, paths), (m.Add(name, m.Constant(1)),)))
        for field in ("groups", "facts", "hypotheses"):
            flat[field] += own(getattr(self.source, field), lambda each: each.attribute)
        for rule in own(self.source.rules, lambda each: each.conclusions[0].attribute):
            tests = [*self.presence(paths, self.around(owner)), *filter(None, [rule.condition])]
            flat["rules"].append(replace(rule, condition=m.all_of(tests)))
        if row:
            table, above = self.fillers[owner], {name: each for name, each in paths.items() if name != owner}
            test, (value,) = self.test_of(table.rows[row - 1], above), table.rows[row - 1].values
            flat["attributes"].append(m.Attribute(f"{path}?", m.Kind.BOOLEAN, default=False))
            cell = self.placed(m.Assign(table.outputs[0], value), paths)
            flat["rules"] += [m.Rule("", test, (each,)) for each in (m.Assign(f"{path}?", m.Constant(True)), cell)]

    def test_of(self, row, paths):
        return self.placed(m.all_of([test for test in row.tests if test]), paths)

    def placed(self, node, paths):
        if isinstance(node, tuple):
            return tuple(self.placed(item, paths) for item in node)
        if isinstance(node, m.Aggregate):
            return self.tally(node, paths)
        if not is_dataclass(node):
            return node
        values = {field.name: self.placed(getattr(node, field.name), paths) for field in fields(node)}
        return replace(
            node, **values | ({"attribute": self.path(node.attribute, paths)} if "attribute" in values else {})
        )

    def tally(self, node, paths):
        if node.function == "count" and node.operand:
            return self.placed(node.operand, paths)
        mentioned = {
            self.owner(p.attribute)
            for p in outside((node.operand, node.condition), m.Aggregate)
            if hasattr(p, "attribute")
        }
        over = (
            node.second[1]
            if node.second
            else max(mentioned - paths.keys() or mentioned, key=lambda each: len(self.around(each)))
        )
        within = [listed for listed in self.around(over)[:-1] if listed not in paths] + [over]
        members, lengths = [{name: path for name, path in paths.items() if name in ("", *self.around(over)[:-1])}], []
        for listed in within:
            lengths += [self.path(listed, member) for member in members if listed not in self.fillers]
            members = [inner for member in members for inner in self.things[self.path(listed, member)]]
        terms = []
        for member in members:
            seen = paths | {node.second[0]: member[over]} if node.second else member
            guards = self.presence(member, within) + (self.presence(paths, paths) if node.second else [])
            terms.append((tuple(guards), *self.placed((node.condition, node.operand or m.Constant(1)), seen)))
        terms = written_out(m.Model(functions=self.written.functions, goals=tuple(terms))).goals
        name = f"#{len(self.tallies)}"
        self.tallies[name] = node, terms, lengths
        self.flat["attributes"].append(m.Attribute(name, node.kind))
        self.flat["rules"].append(
            m.Rule(
                "",
                m.And((terms, *map(m.Flag, lengths))),
                (m.Assign(name, m.Ref(lengths[0]) if lengths else m.Constant(0)),),
            )
        )
        return m.Ref(name)

    def decide(self, slot, cyclic):
        if slot[0] not in self.tallies:
            return super().decide(slot, cyclic)
        node, terms, lengths = self.tallies[slot[0]]
        is_whole = all(self.value(length) is not None for length in lengths)
        self.passes_over, self.faults, self.skips = True, [], ()
        try:
            if node.function in ("any", "all"):
                return self.quantified(node.function == "any", terms, is_whole), "tally", []
            return self.folded(slot, node.function, terms, is_whole, node.operand), "tally", []
        finally:
            self.passes_over = False

    def quantified(self, is_any, terms, is_whole):
        truths = [
            self.truth(m.And((*guards, test if is_any else m.Not(test)))) if test != m.EVERY else 1
            for guards, test, _ in terms
        ]
        truth = max([-1 if is_whole else 0, *(0 if 0 < each < 0.2 - 1e-9 else each for each in truths)])
        if not is_any and any(-0.2 + 1e-9 < each < 0 for each in truths) and truth < 0:
            return UNKNOWN
        return ((truth > 0) == is_any, abs(truth)) if truth else UNKNOWN

    def folded(self, slot, function, terms, is_whole, written):
        counted, opened = [], []
        for guards, test, operand in terms:
            tests = (*guards, *([] if test == m.EVERY else [test]))
            truth = self.truth(m.And(tests)) if tests else 1
            if truth < 0 or any(self.known[read] == BARRED for read in self.operands(operand)):
                continue
            value, certainty = self.concluded(m.Add("", operand))
            if truth >= 0.2 - 1e-9 and value is not None:
                counted.append((value, min(truth, certainty)))
            else:
                opened.append((tests, operand))
        values, certainty = [value for value, _ in counted], min([sure for _, sure in counted], default=1)
        if opened or not is_whole:
            is_easy = function == "count" and not any(isinstance(p, FORMULAS) for p in parts(tuple(opened)))
            if function in ("count", "sum"):
                ends = len(values), len(values) + len(opened) if is_whole else ENDLESS, certainty
                self.bounds[slot] = ends if is_easy else TooHard
            return UNKNOWN
        if function in ("min", "max"):
            return ((min if function == "min" else max)(values), certainty) if values else BARRED
        gains, losses = sum(n for n in values if n > 0), -sum(n for n in values if n < 0)
        total = Fraction(0) if equal(gains, losses) else gains - losses
        return (total, certainty) if function != "mean" else (total / len(values), certainty) if values else BARRED

    def cells(self, name):
        """The path to each thing's cell, by its position, and that under which it is known here."""
        found = [("", {"": ""})]
        for listed in self.around(self.owner(name)):
            inner = []
            for shown, paths in found:
                things = self.things[self.path(listed, paths)]
                there = [self.value(f"{each[listed]}?") if listed in self.fillers else True for each in things]
                sure = [
                    each
                    for each, is_there in zip(things, [*there, None][: [*there, None].index(None)], strict=False)
                    if is_there
                ]
                inner += [(f"{shown}{listed.split('.')[-1]}[{at}].", each) for at, each in enumerate(sure, 1)]
            found = inner
        return [(shown + (name.split(".", 1)[1] if shown else name), self.path(name, paths)) for shown, paths in found]
