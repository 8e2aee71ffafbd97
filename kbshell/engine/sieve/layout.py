"""Which slots the sieve decides, in which stage, and which bit each of their terms has."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from kbshell import model as m
from kbshell.engine.plan import Clause, Decision, Plan, Step
from kbshell.engine.sieve.terms import Term, terms_of

# Every stage handles an integer as wide as the whole base, which a stage with a smaller share of it cannot repay.
_MOST_STAGES = 12_000
_FIELDS_IN_A_CHUNK = 7


@dataclass(slots=True)
class Field:
    """Clauses of one slot for which it only matters whether any fires or any is open; `clause` stands for them all.

    Their terms take adjacent bits, and a guard bit above them catches the carry when one is set.
    """

    clause: Clause
    terms: list[Term]
    guard: int = 0


@dataclass(slots=True)
class Sifted:
    """A slot that the sieve decides. `fields` are in falling rank, and so are their bits from `first_bit` upward."""

    decision: Decision
    fields: list[Field]
    probes: bool
    first_bit: int = 0
    width: int = 0

    def terms(self, origin: int = 0) -> Iterator[tuple[int, Term]]:
        """Each term with its bit, in a level that starts at `origin`."""
        for placed in self.fields:
            yield from enumerate(placed.terms, origin + placed.guard - len(placed.terms))

    @property
    def heeds_open(self) -> bool:
        """Whether an open rule can leave the slot with another value, or a problem, where one ruled out would not."""
        values = {field.clause.constant for field in self.fields} | {self.decision.default}
        return self.probes or (len(values - {None}) > 1 and self.fields[0].clause.written)

    @property
    def can_conflict(self) -> bool:
        return len({field.clause.rank for field in self.fields}) < len(self.fields)


@dataclass(slots=True)
class Level:
    """Slots that read only earlier levels. Sifted ones are in chunks of whole bytes, which are looked up as one."""

    steps: list[Step] = field(default_factory=list)
    chunks: list[list[Sifted]] = field(default_factory=list)
    chunk_bytes: list[int] = field(default_factory=list)
    first_bit: int = 0
    width: int = 0

    @property
    def sifted(self) -> list[Sifted]:
        return [sifted for chunk in self.chunks for sifted in chunk]


def lay_out(plan: Plan) -> list[Level]:
    depth: dict[int, int] = {}
    uncertain: set[int] = set()
    candidates: dict[int, list[tuple[Step, Sifted | None]]] = defaultdict(list)
    for step in plan.steps:
        reads = {read for decision in step.decisions for read in decision.reads}
        level = 1 + max([depth.get(read, -1) for read in reads], default=-1)
        reads_uncertain = not uncertain.isdisjoint(reads)
        clauses = [clause for decision in step.decisions for clause in decision.clauses]
        for decision in step.decisions:
            depth[decision.index] = level
            if reads_uncertain or any(clause.certainty < 1 for clause in clauses):
                uncertain.add(decision.index)
        candidates[level].append((step, None if step.cyclic or reads_uncertain else _sift(step.decisions[0], plan)))
    total_width = sum(sifted.width for entries in candidates.values() for _, sifted in entries if sifted)
    levels: list[Level] = []
    for _, entries in sorted(candidates.items()):
        repays = sum(sifted.width for _, sifted in entries if sifted) * _MOST_STAGES >= total_width
        steps = [step for step, sifted in entries if not (sifted and repays)]
        levels.append(Level(steps, first_bit=levels[-1].first_bit + levels[-1].width if levels else 0))
        if repays:
            _place([sifted for _, sifted in entries if sifted], levels[-1])
    return levels


def _sift(decision: Decision, plan: Plan) -> Sifted | None:
    if not decision.clauses or decision.is_input or decision.is_total or decision.hypotheses:
        return None
    if any(plan.decisions[read].attribute is None for read in decision.reads):
        return None
    fields: dict[object, Field] = {}
    probed = False
    for clause in decision.clauses:
        if clause.constant is None or clause.siblings:
            return None
        terms, probes = terms_of(clause.rule.condition, plan)
        if any(isinstance(part, m.Variable) for probe in probes for part in m.walk(probe)):
            return None
        probed |= bool(probes)
        key = (clause.rank, clause.constant) if clause.certainty == 1 else clause
        if key in fields:
            fields[key].terms += terms
        else:
            fields[key] = Field(clause, terms)
    width = sum(len(field.terms) + 1 for field in fields.values())
    return Sifted(decision, list(fields.values()), probed, width=width)


def _place(slots: list[Sifted], level: Level) -> None:
    room = 0
    for sifted in slots:
        if len(sifted.fields) > room:
            level.chunks.append([])
            room = _FIELDS_IN_A_CHUNK
        level.chunks[-1].append(sifted)
        room -= len(sifted.fields)
    for chunk in level.chunks:
        bit = level.width
        for sifted in chunk:
            sifted.first_bit = bit
            for placed in sifted.fields:
                placed.guard = bit + len(placed.terms)
                bit = placed.guard + 1
        level.chunk_bytes.append(-(-(bit - level.width) // 8))
        level.width += 8 * level.chunk_bytes[-1]
