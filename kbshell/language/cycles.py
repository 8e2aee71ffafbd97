"""Refuses a test for absence inside its own cycle, where the answer would depend on the order of the rules."""

from collections import deque
from collections.abc import Iterator

from kbshell import model as m
from kbshell.core.tables import rules_in
from kbshell.dependencies import Slot, components, slot_concluded, slots_read
from kbshell.diagnostics import Diagnostic
from kbshell.language.meaning import Edges
from kbshell.language.notes import Note, cite
from kbshell.language.source import Statement
from kbshell.language.tokens import text_of

_LONGEST_CYCLE_SHOWN = 12
_CYCLES_SHOWN = 50


def check_cycles(statements: list[Statement]) -> Iterator[Diagnostic]:
    suspects = [s for s in statements if s.parsed.meaning and s.parsed.meaning.tests_absence and _decides(s.item)]
    if not suspects:
        return
    model = m.Model(attributes=tuple(s.item for s in statements if isinstance(s.item, m.Attribute)))
    absences = [(statement, edge) for statement in suspects for edge in _edges(statement, model).absences]
    reads = _reachable([absent for _, (_, absent, _) in absences], statements, model)
    component_of = {slot: number for number, slots in enumerate(components(reads)) for slot in slots}
    reported: set[int] = set()
    for statement, (decided, absent, means) in absences:
        if component_of.get(decided) == component_of[absent] and id(statement) not in reported:
            reported.add(id(statement))
            cycle = f": {_show([decided, *_path(absent, decided, reads)])}" if len(reported) <= _CYCLES_SHOWN else ""
            message = f"{means} needs {cite(absent)} settled first, but that depends on this, in a cycle{cycle}"
            token = _last_mention(statement, absent.name)
            yield statement.diagnostic(Note(message, token, token + 1))


def _decides(item: object) -> bool:
    return isinstance(item, m.Rule | m.Table | m.Hypothesis) or (
        isinstance(item, m.Attribute) and item.ask_if is not None
    )


def _reachable(roots: list[Slot], statements: list[Statement], model: m.Model) -> dict[Slot, set[Slot]]:
    """What the roots read, and so on. In most bases that is a small part of the whole."""
    deciders: dict[str, list[Statement]] = {}
    for statement in statements:
        item = statement.item
        if isinstance(item, m.Rule | m.Table):
            for name in item.outputs if isinstance(item, m.Table) else map(m.target, item.conclusions):
                deciders.setdefault(name, []).append(statement)
        elif isinstance(item, m.Hypothesis | m.Attribute) and _decides(item):
            deciders.setdefault(item.name if isinstance(item, m.Attribute) else item.attribute, []).append(statement)
    reads: dict[Slot, set[Slot]] = {}
    pending, visited = list(roots), set()
    while pending:
        slot = pending.pop()
        if slot not in visited:
            visited.add(slot)
            for statement in deciders.pop(slot.name, ()):
                for decided, read in _edges(statement, model).reads.items():
                    if decided.name == slot.name:
                        reads.setdefault(decided, set()).update(read)
            pending.extend(reads.setdefault(slot, set()))
    return {slot: read for slot, read in reads.items() if slot in visited}


def _edges(statement: Statement, model: m.Model) -> Edges:
    meaning = statement.parsed.meaning
    assert meaning is not None
    if meaning.edges is None:
        edges = Edges({}, [])
        try:
            for decided, node in _readings(meaning.item, model):
                edges.reads.setdefault(decided, set()).update(slots_read(node, model))
                for part, means in _absence_tests(node) if meaning.tests_absence else ():
                    edges.absences.extend((decided, slot, means) for slot in slots_read(part, model))
        except KeyError:
            # It reads an attribute whose own statement has a mistake; its cycles can wait until that is mended.
            return Edges({}, [])
        meaning.edges = edges
    return meaning.edges


def _readings(item: m.Statement | None, model: m.Model) -> Iterator[tuple[Slot, m.Node]]:
    for rule in rules_in(item):
        for conclusion in rule.conclusions:
            if not m.is_for_next_step(conclusion):
                nodes = (rule.condition, *m.computed(conclusion))
                yield from ((slot_concluded(conclusion), node) for node in nodes if node is not None)
    if isinstance(item, m.Hypothesis):
        yield from ((Slot(item.attribute), triple.evidence) for triple in item.triples)
    elif isinstance(item, m.Attribute) and item.ask_if is not None:
        yield from ((slot, item.ask_if) for slot in slots_read(m.IsKnown(item.name), model))


def _absence_tests(root: m.Node) -> Iterator[tuple[m.Node, str]]:
    # Within a value, a condition counts both when it holds and when it fails.
    pending: list[tuple[m.Node, bool | None]] = [(root, False)]
    while pending:
        node, negated = pending.pop()
        if isinstance(node, m.Aggregate):
            yield node, f"'{node.function}'"
        elif isinstance(node, m.Probability | m.Certainty):
            yield node, f"'{type(node).__name__.lower()}'"
        elif isinstance(node, m.IsKnown) and negated in (None, node.known):
            yield node, "'is unknown'" if not node.known else "'not ... is known'" if negated else "'is known'"
        elif isinstance(node, m.Pattern) and negated is not False:
            yield node, "'not'" if negated else "a pattern within a value"
        else:
            below = None if negated is None or isinstance(node, m.Expression) else negated != isinstance(node, m.Not)
            pending.extend((child, below) for child in reversed(m.children(node)))


def _path(start: Slot, end: Slot, reads: dict[Slot, set[Slot]]) -> list[Slot]:
    """A shortest chain of readings, with both its ends."""
    reached_from: dict[Slot, Slot] = {start: start}
    queue = deque([start])
    while end not in reached_from:
        slot = queue.popleft()
        for other in sorted(reads[slot].difference(reached_from), key=str):
            reached_from[other] = slot
            queue.append(other)
    path = [end]
    while path[-1] != start:
        path.append(reached_from[path[-1]])
    return path[::-1]


def _show(cycle: list[Slot]) -> str:
    names = list(map(str, cycle))
    if len(names) > _LONGEST_CYCLE_SHOWN:
        names[_LONGEST_CYCLE_SHOWN - 3 : -2] = [f"({len(names) - _LONGEST_CYCLE_SHOWN + 1:,} more)"]
    return " -> ".join(names)


def _last_mention(statement: Statement, name: str) -> int:
    """The token to point at: the name where the statement reads it, rather than where it concludes it."""
    words = statement.parsed.words
    mentions = [index for index, word in enumerate(words) if index > 1 and text_of(word) == name]
    then = words.index("then") if "then" in words else len(words)
    return max((index for index in mentions if index < then), default=mentions[-1] if mentions else 1)
