"""What reads what. The checker and the engine share these so that they agree on every cycle."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeVar

from kbshell import model as m

T = TypeVar("T", bound=Hashable)


class Slot(NamedTuple):
    """What is decided as one: an attribute, a relation, or one value of a `many of` attribute."""

    name: str
    member: str | None = None

    def __str__(self) -> str:
        return self.name if self.member is None else f"{self.name} has {self.member}"


def slots_of(attribute: m.Attribute) -> list[Slot]:
    if attribute.kind is m.Kind.MANY:
        return [Slot(attribute.name, value) for value in attribute.values]
    return [Slot(attribute.name)]


def slot_concluded(conclusion: m.Conclusion) -> Slot:
    return Slot(m.target(conclusion), conclusion.value if isinstance(conclusion, m.Member) else None)


def slots_read(node: m.Node, model: m.Model) -> Iterator[Slot]:
    """The slots that a condition or an expression reads, in written order and with repeats."""
    for part in m.walk(node):
        match part:
            case m.Has():
                yield Slot(model.attribute[part.attribute].name, part.value)
            case m.Pattern():
                yield Slot(part.relation)
            case m.Flag() | m.Ref() | m.InGroup() | m.Probability() | m.IsEmpty() | m.IsKnown() | m.HasVariable():
                yield from slots_of(model.attribute[part.attribute])
            case m.Aggregate(second=(_, listed)):
                yield Slot(model.attribute[listed].name)


def goals_of(model: m.Model) -> tuple[str, ...]:
    """The declared goals, or else whatever is concluded and read by nothing outside its own cycle."""
    if model.goals:
        return model.goals
    reads: dict[str, set[str]] = {name: set() for name in (*model.attribute, *model.relation)}
    reads |= {item: set() for item in model.lists.of_item}
    for name, node in readings(model):
        reads[name].update(slot.name for slot in slots_read(node, model))
    read_elsewhere = {each.name for each in model.attributes if each.item or each.step_of}
    for component in reversed(components(reads)):
        if not read_elsewhere.isdisjoint(component):
            read_elsewhere.update(component)
        read_elsewhere.update({read for name in component for read in reads[name]}.difference(component))
    return tuple(name for name in reads if name in model.concluded and name not in read_elsewhere)


def readings(model: m.Model) -> Iterator[tuple[str, m.Node]]:
    """Every condition and expression that helps to decide something, with the name of what it decides."""
    for rule in model.rules:
        for conclusion in rule.conclusions:
            for node in (rule.condition, *m.computed(conclusion)):
                if node is not None:
                    yield m.target(conclusion), node
    for table in model.tables:
        cells = {id(cell): cell for row in table.rows for cell in (*row.tests, *row.values) if cell is not None}
        yield from ((output, cell) for output in table.outputs for cell in cells.values())
    for hypothesis in model.hypotheses:
        for triple in hypothesis.triples:
            yield hypothesis.attribute, triple.evidence
    for attribute in model.attributes:
        if attribute.ask_if is not None:
            yield attribute.name, attribute.ask_if


def tallied(model: m.Model) -> set[str]:
    """The relations whose facts are counted, or are added up as they are or as what is derived from them."""

    def read(nodes: Iterable[m.Node | None]) -> set[str]:
        return {part.relation for node in nodes if node for part in m.walk(node) if isinstance(part, m.Pattern)}

    nodes = list(readings(model))
    aggregates = [part for _, node in nodes for part in m.walk(node) if isinstance(part, m.Aggregate)]
    added = read(each for each in aggregates if each.function in ("sum", "mean"))
    added |= read(rule.condition for rule in model.rules if any(isinstance(it, m.Add) for it in rule.conclusions))
    sources = closure(added, lambda name: read(node for target, node in nodes if target == name))
    return sources | read(each for each in aggregates if each.function == "count")


def components(reads: Mapping[T, Iterable[T]]) -> list[list[T]]:
    """Strongly connected components, each after all that it reads. Tarjan's method, without recursion."""
    found: list[list[T]] = []
    lowest: dict[T, int] = {}
    finished = len(reads)
    path: list[T] = []
    for root in reads:
        if root in lowest:
            continue
        lowest[root] = 0
        path.append(root)
        work = [(root, 0, iter(reads[root]))]
        while work:
            node, depth, rest = work[-1]
            for other in rest:
                if other not in lowest:
                    lowest[other] = len(path)
                    work.append((other, len(path), iter(reads[other])))
                    path.append(other)
                    break
                if lowest[other] < lowest[node]:
                    lowest[node] = lowest[other]
            else:
                work.pop()
                if lowest[node] == depth:
                    found.append(path[depth:])
                    lowest.update(dict.fromkeys(path[depth:], finished))
                    del path[depth:]
                else:
                    parent = work[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
    return found


def closure(starts: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    """These, and all that can be reached from them."""
    found = set(starts)
    pending = list(found)
    while pending:
        fresh = set(neighbours(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found
