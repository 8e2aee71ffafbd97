"""A conjunction, in a given order, as a generator of nested loops over hash indexes."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.engine.compiled.source import tuple_of
from kbshell.engine.reference.state import State
from kbshell.engine.relations.bound import BoundCompiler
from kbshell.engine.relations.facts import Columns, Facts
from kbshell.engine.relations.ordering import solution_of
from kbshell.engine.relations.parts import Conjunction, Equation, Scan, scan_of, with_terms
from kbshell.engine.relations.source import Fetch, LoopSource, Unfit

Rows = Callable[[Any], Iterator[m.Row]]
KeyTest = Callable[[int, Columns], bool]

# Python allows twenty nested blocks.
_MOST_LOOPS = 19


class RepeatedKey(Exception):
    """A join took a key to find one row at most, and it finds more. The arguments are the slot and the columns."""


class Sink:
    """The facts that a rule adds to. `fired` says that it had a match, whether or not the fact was new."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.fired = False


class Shape(NamedTuple):
    """What a join is called with and what it gives.

    It takes the values of the `given` variables or, with a `trigger`, the rows to match that pattern with.
    With a `width`, the first outputs are a fact, and it gives only those that are new to its sink.
    One that `counts` gives outputs for every match, however alike.
    """

    outputs: tuple[ir.Expression, ...]
    given: tuple[str, ...] = ()
    trigger: Scan | None = None
    width: int | None = None
    counts: bool = False


class Join(NamedTuple):
    make: Callable[..., Rows]
    fetches: Sequence[Fetch]

    def prepared(self, state: State, sink: Sink | None) -> Rows:
        """Raises a fault, as its generator may, unless all that the join reads is known."""
        return self.make(sink, *[fetch(state) for fetch in self.fetches])


def join_of(order: Conjunction, shape: Shape, compiler: BoundCompiler, is_key: KeyTest) -> Join | None:
    """`is_key` tells whether some columns of a relation seem to find one row at most, which spares a loop."""
    writer = _Writer(compiler, is_key)
    try:
        return Join(_compiled(writer.module(order, shape)), writer.source.fetches)
    except Unfit:
        return None


@lru_cache(maxsize=1024)
def _compiled(text: str) -> Callable[..., Rows]:
    namespace: dict[str, Any] = {}
    exec(text, namespace)
    make: Callable[..., Rows] = namespace["make"]
    return make


class _Writer:
    def __init__(self, compiler: BoundCompiler, is_key: KeyTest) -> None:
        self._is_key = is_key
        self.source = LoopSource(compiler)
        self._lines: list[str] = []
        self._loops = 0

    def module(self, order: Conjunction, shape: Shape) -> str:
        source = self.source
        gates = [part for part in order if not part.variables and source.is_closed(part.node)]
        for gate in gates:
            source.require(gate.node)
        self._line("row = None")
        if shape.trigger:
            self._each_row(shape.trigger, "given")
        else:
            self._line(f"{tuple_of([source.bind(name) for name in shape.given])} = given")
        parts = [part for part in order if part not in gates]
        needed = frozenset[str]().union(*(output.variables for output in shape.outputs))
        for position, part in enumerate(parts):
            bound = source.variables.keys()
            if isinstance(part, Scan):
                self._scan(part, needed.union(*(later.variables for later in parts[position + 1 :])), shape)
            elif isinstance(part, Equation) and (solution := solution_of(part, bound)):
                value = source.expression(solution.expression)
                self._line(f"{source.bind(solution.variable)} = {value}")
            else:
                self._check(source.test(part.node))
        self._give(shape)
        head = f"def make(sink, {', '.join(f'r{number}' for number in range(len(source.fetches)))}):"
        return "\n".join([head, " def join(given):", *self._lines, " return join"])

    def _scan(self, scan: Scan, needed: frozenset[str], shape: Shape) -> None:
        source = self.source
        free = scan.free_columns(source.variables)
        names = [name for _, name in free]
        idle = {name for name in names if names.count(name) == 1} - needed
        each_fact = shape.counts and bool(idle)
        terms = tuple(None if isinstance(t, ir.Variable) and t.name in idle else t for t in scan.node.terms)
        scan = scan_of(with_terms(scan.node, terms))
        wanted = tuple(column for column, name in free if name not in idle)
        columns = scan.known_columns(source.variables)
        if not (wanted or each_fact):
            self._check(source.presence(scan.node, must_be_complete=False))
        elif len(wanted) == len(terms) and not (shape.counts or shape.given or shape.trigger or self._loops):
            # A repeated row costs the outermost loop one more turn, which is less than looking for repeats.
            self._each_row(scan, source.fetched(lambda state: state.values[scan.slot].listed))
        else:
            is_key = bool(columns) and self._is_key(scan.slot, columns)
            finder = _sole_finder if is_key else partial(_group_finder, each_fact)
            find = source.fetched(partial(finder, scan.slot, columns, wanted))
            key = source.key(scan.node, columns)
            targets, tests = self._targets(scan, wanted)
            target = targets[0] if len(targets) == 1 else tuple_of(targets)
            if is_key:
                self._check(f"(cells := {find}({key})) is not None")
                self._line(f"{target} = cells")
            else:
                self._loop(target, f"{find}({key}, ())")
            self._check(*tests)

    def _each_row(self, scan: Scan, rows: str) -> None:
        targets, tests = self._targets(scan, tuple(range(len(scan.node.terms))))
        self._loop(tuple_of(targets), rows)
        self._check(*tests)

    def _targets(self, scan: Scan, columns: Columns) -> tuple[list[str], list[str]]:
        """The names that take these cells of a row, and the tests of the cells whose values are fixed already."""
        source = self.source
        targets, tests = [], []
        for column in columns:
            term = scan.node.terms[column]
            if isinstance(term, ir.Variable) and term.name not in source.variables:
                targets.append(source.bind(term.name))
                continue
            targets.append(f"c{column}")
            if term is not None:
                tests.append(f"{targets[-1]} == {source.expression(term)}")
        return targets, tests

    def _loop(self, target: str, values: str) -> None:
        if self._loops == _MOST_LOOPS:
            raise Unfit
        self._line(f"for {target} in {values}:")
        self._loops += 1

    def _give(self, shape: Shape) -> None:
        cells = list(map(self._cell, shape.outputs))
        if shape.width is None:
            self._line(f"yield {tuple_of(cells)}")
            return
        for cell in cells[shape.width :]:
            self._line(cell)
        self._line(f"row = {tuple_of(cells[: shape.width])}")
        self._line("if row not in members: members.add(row); yield row")
        self._lines = ["  members = sink.facts.members", *self._lines, "  if row: sink.fired = True"]

    def _cell(self, output: ir.Expression) -> str:
        is_unbound = isinstance(output, ir.Variable) and output.name not in self.source.variables
        return "None" if is_unbound else self.source.expression(output)

    def _check(self, *tests: str) -> None:
        for test in tests:
            self._line(f"if not ({test}): {'continue' if self._loops else 'return'}")

    def _line(self, text: str) -> None:
        self._lines.append(" " * (2 + self._loops) + text)


def _sole_finder(slot: int, columns: Columns, wanted: Columns, state: State) -> Any:
    mapping = state.values[slot].mapping(columns, wanted)
    if mapping is None:
        raise RepeatedKey(slot, columns)
    return mapping.get


def _group_finder(each_fact: bool, slot: int, columns: Columns, wanted: Columns, state: State) -> Any:
    return state.values[slot].groups(columns, wanted, each_fact).get
