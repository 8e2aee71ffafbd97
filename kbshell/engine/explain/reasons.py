"""The short account of a result, of a value that was not reached, and of a question, for the person consulted."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.types import plain
from kbshell.diagnostics import printable
from kbshell.engine.conclusions import bounds_of
from kbshell.engine.explain.explainer import Explainer, offering
from kbshell.engine.explain.grounds import Ground, Grounds, Topic, is_working, together
from kbshell.engine.explain.phrasing import MOST_LISTED, Phrasing, doubted, is_atom, listed
from kbshell.engine.questions.choice import Choice, Link
from kbshell.engine.questions.outline import slot_of
from kbshell.engine.reference import bayes
from kbshell.engine.reference.state import Firing, Source
from kbshell.values.spoken import Percent, Shown, capitalised, spaced
from kbshell.words import Joined, Message, say

_MOST_FOR_A_GOAL, _MOST_IN_ALL = 6, 20
_MOST_FACTS, _MOST_SIGNS, _MOST_LINKS = 2, 3, 3
_LONGEST_REPEATED = 40


@dataclass(frozen=True, repr=False)
class Reasons:
    """`results` has a line for each thing explained, and `sentences` say why. It prints as both."""

    results: tuple[str, ...]
    sentences: tuple[str, ...]

    def __str__(self) -> str:
        return printable("\n\n".join("\n".join(lines) for lines in (self.results, self.sentences) if lines))

    __repr__ = __str__


class _Account(NamedTuple):
    """The sentences on one topic, and what they rest on."""

    sentences: Sequence[str]
    grounds: Sequence[Ground] = ()


class Reasoner:
    def __init__(self, explainer: Explainer, written: m.Model, language: str, passed: Iterable[str] = ()) -> None:
        self._explainer, self._language = explainer, language
        self._plan, self._record = explainer.plan, explainer.record
        self._awaited: set[str] = set()
        self._case, self._any_case = Grounds(explainer, written, passed), Phrasing(explainer.plan.model, written)

    def result(self, names: Sequence[str]) -> Reasons:
        return self._reasons(map(self._headline, names), self._told([self._topics(name) for name in names]))

    def against(self, name: str, wanted: m.Value) -> Reasons:
        """What it would take to give an attribute a value, and what stands in the way."""
        decisions = [self._plan.decisions[slot] for slot in self._plan.slots[name]]
        if isinstance(wanted, frozenset):
            wishes = [(d, bool(wanted)) for d in decisions if d.slot.member in wanted or not wanted]
        else:
            wishes = [(decisions[0], self._plan.held(decisions[0].index, wanted))]
        accounts = [self._lack(decision, value) for decision, value in wishes]
        return self._reasons([self._headline(name)], self._continued(accounts))

    def against_fact(self, name: str, row: m.Row) -> Reasons:
        slot, case = self._plan.slot(name), self._case
        row = self._explainer.facts.prover.filled_in(slot, row)
        if row in self._record.values[slot].members:
            return self._reasons([case.of_fact(slot, row).words], self._told([[(slot, row)]]))
        if not self._record.certainties[slot]:
            return self._reasons([], self._told([[slot]]))
        denial = case.fact(name, [None if cell is None else m.Constant(plain(cell)) for cell in row], holds=False)
        clauses = self._plan.decisions[slot].clauses
        grounds = [g for c in clauses for g in case.of_parts(self._explainer.facts.stopping_parts(c, row))]
        return self._reasons([], self._continued([_Account([_because(denial, grounds)], grounds)]))

    def question(self, choice: Choice) -> Reasons:
        links = [link for link in choice.links if not self._plan.decisions[slot_of(link.served)].step_of]
        sentences: list[str] = []
        for link in links if len(links) <= _MOST_LINKS else [*links[: _MOST_LINKS - 1], links[-1]]:
            matter = self._matter(link)
            first = Message("The answer helps to decide {matter}.", matter=matter)
            sentences.append(Message("That helps to decide {matter}.", matter=matter) if sentences else first)
            if isinstance(link.reason, ir.Clause):
                sentences += self._words_of([link.reason])
            elif isinstance(link.reason, ir.Condition):
                sentences += self._sides(self._plan.decisions[slot_of(link.served)], link.reason)
        if not links:
            is_goal = self._plan.decisions[choice.slot].slot.name in self._plan.goals
            sentences = [
                Message("The answer is part of the result.") if is_goal else Message("Every question is asked.")
            ]
        return self._reasons([], sentences)

    def _reasons(self, results: Iterable[str], sentences: Iterable[str]) -> Reasons:
        def spoken(lines: Iterable[str]) -> Iterator[str]:
            return (capitalised(" ".join(say(line, self._language).splitlines())) for line in lines)

        return Reasons(tuple(spoken(results)), tuple(dict.fromkeys(map(ended, spoken(sentences)))))

    def _headline(self, name: str) -> str:
        value, attribute, slots = self._case.known(name), self._plan.model.attribute.get(name), self._plan.slots[name]
        if attribute is None:
            rows = sorted(value or ())
            words = Joined("; ", [*map(Shown, rows[:_MOST_FOR_A_GOAL]), *["…"] * (len(rows) > _MOST_FOR_A_GOAL)])
            words_or_none = words or Shown(None if value is None else frozenset())
            return Joined(": ", (spaced(name), words_or_none))
        if isinstance(value, frozenset) and value:
            present = [(self._plan.decisions[s].slot.member, s) for s in slots if self._record.values[s]]
            shown: str = Joined("; ", (doubted(Shown(v, attribute), self._record.certainties[s]) for v, s in present))
        else:
            shown = doubted(Shown(value, attribute), 1 if value is None else self._record.certainties[slots[0]])
        return Joined(": ", (self._case.called(name), shown))

    def _topics(self, name: str) -> list[Topic]:
        """Of a `many of`, the members that are there or that a rule took away; of a relation, its first facts."""
        slots, verdicts = self._plan.slots[name], self._record.verdicts
        if name in self._plan.model.relation:
            rows = sorted(self._record.values[slots[0]].rows)[:_MOST_FACTS]
            return [*((slots[0], row) for row in rows), *slots[: not (rows and self._record.certainties[slots[0]])]]
        ruled = [slot for slot in slots if verdicts[slot].value or verdicts[slot].source is Source.RULES]
        return [*(ruled or [slot for slot in slots if verdicts[slot].value is None] or slots[:_MOST_SIGNS])]

    def _told(self, roots: Sequence[Sequence[Topic]]) -> Iterator[str]:
        """For each root in turn, its own account and then the nearest of those that it rests on."""
        seen, count, is_cut = {topic for topics in roots for topic in topics}, 0, False
        for topics in roots:
            pending, most = deque(topics), min(count + max(_MOST_FOR_A_GOAL, len(topics)), _MOST_IN_ALL)
            while pending:
                account = self._account(pending.popleft())
                if account.sentences and count >= most:
                    is_cut = True
                    break
                count += bool(account.sentences)
                yield from account.sentences
                fresh = [topic for ground in account.grounds for topic in ground.topics if topic not in seen]
                pending += dict.fromkeys(fresh)
                seen.update(fresh)
            seen.difference_update(pending)
        if is_cut:
            yield Message("The remaining steps are left out here.")

    def _continued(self, accounts: Sequence[_Account]) -> Iterator[str]:
        yield from (sentence for account in accounts for sentence in account.sentences)
        yield from self._told([[topic for account in accounts for g in account.grounds for topic in g.topics]])

    def _account(self, topic: Topic) -> _Account:
        if isinstance(topic, tuple):
            return self._of_fact(*topic)
        case, decision, verdict = self._case, self._plan.decisions[topic], self._record.verdicts[topic]
        if decision.attribute is None:
            return self._of_relation(decision)
        if verdict.source in (Source.FACT, Source.ANSWER) or is_working(decision):
            is_goal = topic in self._plan.goal_slots and verdict.source is Source.ANSWER
            return _Account([case.said(topic)] * is_goal)
        if verdict.value is None:
            return self._of_unknown(decision)
        if decision.stands_for:
            grounds = case.cells_behind(topic)
            return _Account([_because(case.said(topic), grounds, _MOST_SIGNS + 1)] * bool(grounds), grounds)
        if verdict.source is Source.HYPOTHESES or (verdict.source is Source.DEFAULT and decision.hypotheses):
            return self._of_hypotheses(decision)
        if decision.is_total and verdict.firings:
            return self._of_total(decision)
        if verdict.firings:
            return self._of_rules(decision, verdict.firings)
        claim = self._claim(decision)
        if decision.is_input and not decision.clauses:
            grounds = case.of(decision.ask_if) if self._explainer.truth(decision.ask_if) < 0 else []
            words = Message("it is assumed that {claim}", claim=claim)
            return _Account([_because(words, grounds or [Ground(Message("no answer was given"))])], grounds)
        grounds = case.against(decision.clauses)
        if decision.is_total or decision.slot.member is not None or not grounds:
            return _Account([_because(claim, grounds)] if grounds else [], grounds)
        return _Account([_for_want(claim, grounds)], grounds)

    def _claim(self, decision: ir.Decision) -> str:
        """A text that is a sentence of its own is not quoted again."""
        value, name = self._record.values[decision.index], decision.slot.name
        if isinstance(value, str) and name in self._plan.goals and len(value) > _LONGEST_REPEATED:
            return self._case.stating(name, Message("as above"))
        return self._case.said(decision.index)

    def _of_rules(self, decision: ir.Decision, firings: Sequence[Firing]) -> _Account:
        """One certain rule is enough. Doubtful ones add up, so each is told."""
        certain = [firing for firing in firings if firing.certainty == 1]
        firings = sorted(certain, key=lambda firing: not firing.clause.rule.because)[:1] or firings[:_MOST_SIGNS]
        grounds = [ground for firing in firings for ground in self._why(decision, firing)]
        claim, working = self._claim(decision), self._working(firings[0].clause)
        tally = next(iter(m.computed(firings[0].clause.conclusion)), None)
        if isinstance(tally, m.Tally) and tally.written.kind is m.Kind.BOOLEAN:
            slot, working = self._plan.slot(tally.attribute), Ground("")
            grounds += self._case.witness(self._plan.decisions[slot]) or [self._case.state(slot)]
        elif isinstance(tally, m.Tally):
            # With a pattern the formula is unreadable in words, and the facts that it found say all.
            is_looked_up = m.contains(tally.written, m.Pattern)
            formula = Message("which is {formula}", formula=self._case.name(tally.attribute, is_own=True))
            grounds = [*grounds, *self._case.cells_behind(self._plan.slot(tally.attribute))]
            working = Ground("" if is_looked_up else formula)
        if working.words:
            claim = Joined(", ", (claim, working.words))
        is_last_resort = grounds and firings[0].clause.rule.condition is None and firings[0].clause.constant is not None
        sentence = [(_for_want if is_last_resort else _because)(claim, grounds)] if grounds or working.words else []
        return _Account([*sentence, *self._words_of(firing.clause for firing in firings)], [*grounds, working])

    def _why(self, decision: ir.Decision, firing: Firing) -> list[Ground]:
        """A rule that tests nothing speaks because those above it did not."""
        case, clause = self._case, firing.clause
        grounds = case.of(clause.condition, decision.index)
        if not grounds and not decision.is_total:
            steps = [self._plan.decisions[s] for s in clause.condition.reads if is_working(self._plan.decisions[s])]
            won = self._record.verdicts[steps[0].index].firings[0].clause if steps else clause
            grounds = case.against([c for c in (steps or [decision])[0].clauses if c.rank > won.rank])
        forks = [node for node in case.reading(clause) if isinstance(node, ir.Condition)]
        return grounds + [ground for fork in forks for ground in case.of(fork)]

    def _working(self, clause: ir.Clause) -> Ground:
        """A short formula in words, and of a longer one only what went into it."""
        case, decisions = self._case, self._plan.decisions
        if clause.constant is not None:
            return Ground("")
        (written,) = m.computed(clause.conclusion)
        read = [node for node in case.reading(clause) if isinstance(node, ir.Expression)]
        slots = tuple(
            slot
            for node in read
            for slot in node.reads
            if decisions[slot].attribute and not is_working(decisions[slot])
        )
        if isinstance(written, m.Template) or not read:
            return Ground("", slots)
        is_short = isinstance(written, m.Aggregate) or (
            all(map(is_atom, m.children(written))) and len(m.children(written)) <= 4
        )
        if is_short and not any(isinstance(node, m.Variable) for node in m.outside_aggregates(written)):
            return Ground(Message("which is {formula}", formula=case.expression(written)), slots)
        sums = [case.expression(node.origin) for node in read if isinstance(node, ir.Aggregate)]
        inputs = [case.ingredient(decisions[slot].slot.name, m.target(clause.conclusion)) for slot in slots] + sums
        return Ground(
            Message("worked out from {inputs}", inputs=listed(list(dict.fromkeys(inputs)))) if inputs else "", slots
        )

    def _of_total(self, decision: ir.Decision) -> _Account:
        """Of one that is still open, what it has so far."""
        verdict = self._record.verdicts[decision.index]
        firings = sorted(verdict.firings, key=lambda firing: -abs(firing.value))
        parts, grounds = self._shares(decision, firings[:_MOST_FOR_A_GOAL])
        if rest := sum(firing.value for firing in firings[_MOST_FOR_A_GOAL:]):
            parts.append(Message("{value} from smaller parts", value=self._case.value(plain(rest), decision.slot.name)))
        if decision.default:
            start = self._case.value(plain(decision.default), decision.slot.name)
            parts.insert(0, Message("{value} to start with", value=start))
        if verdict.value is None:
            sentence = Message("So far it has: {parts}", parts=Joined("; ", parts))
        elif len(parts) == 1:
            return self._of_rules(decision, firings)
        else:
            sentence = Message("{claim}, made up of: {parts}", claim=self._claim(decision), parts=Joined("; ", parts))
        return _Account([sentence, *self._words_of(firing.clause for firing in firings[:_MOST_FOR_A_GOAL])], grounds)

    def _shares(self, decision: ir.Decision, firings: Sequence[Firing]) -> tuple[list[str], list[Ground]]:
        """Each firing's own value, with its cause."""
        parts: list[str] = []
        all_grounds = []
        for firing in firings:
            is_counted = firing.clause.by_match
            grounds = [] if is_counted else self._why(decision, firing)
            value, working = self._case.value(plain(firing.value), decision.slot.name), self._working(firing.clause)
            part = Joined(", ", filter(None, (value, working.words)))
            parts.append(Message("{part} because {grounds}", part=part, grounds=together(grounds)) if grounds else part)
            all_grounds += [*grounds, working]
        return parts, all_grounds

    def _of_unknown(self, decision: ir.Decision) -> _Account:
        case, verdict = self._case, self._record.verdicts[decision.index]
        claim, name = case.ignorance(decision.index), case.name(decision.slot.name)
        if faults := case.faults(decision.index):
            inputs = [self._working(clause) for clause in verdict.waiting[:1] if clause.computed]
            states = [case.state(slot) for working in inputs for slot in working.topics if isinstance(slot, int)]
            sentence = Message("{name} cannot be worked out: {fault}", name=name, fault=faults[0])
            return _Account([sentence, *[Message("Here {grounds}", grounds=together(states))] * bool(states)], states)
        if verdict.source is Source.CONFLICT and verdict.firings:
            rivals = list({firing.value: firing for firing in verdict.firings}.values())
            parts, grounds = self._shares(decision, rivals[:_MOST_SIGNS])
            sentence = Message("{claim}, because the rules disagree: {sides}", claim=claim, sides=Joined("; ", parts))
            return _Account([sentence], grounds)
        if verdict.source is Source.NO_VALUE:
            grounds = case.against(decision.clauses)
            words = Message("no rule gives {name} in this case", name=name)
            return _Account([Joined(": ", filter(None, (words, together(grounds))))], grounds)
        if verdict.waiting:
            grounds = case.holding_up(decision.index)
            if grounds and self._awaited.issuperset(ground.words for ground in grounds):
                return _Account([])
            self._awaited.update(ground.words for ground in grounds)
            if grounds and bounds_of(decision.index, self._record) != (None, None):
                awaited = together(grounds, _MOST_SIGNS + 1)
                sentence = Message("{claim}, but not settled, because {grounds}", claim=claim, grounds=awaited)
                so_far = self._of_total(decision) if decision.is_total and verdict.firings else _Account([])
                return _Account([sentence, *so_far.sentences], [*grounds, *so_far.grounds])
            return _Account([_because(claim, grounds, _MOST_SIGNS + 1)], grounds)
        if decision.hypotheses:
            return self._of_hypotheses(decision)
        return _Account([case.said(decision.index)] * (decision.index in self._plan.goal_slots))

    def _of_hypotheses(self, decision: ir.Decision) -> _Account:
        case, belief, name = self._case, self._record.beliefs[decision.index], decision.slot.name
        state = case.ignorance(decision.index)
        if not belief.informed:
            return _Account([_because(state, [Ground(Message("nothing that bears on it is known yet"))])])
        ranked = sorted(
            (h.value for h in decision.hypotheses if h.is_written), key=lambda value: -belief.log_odds[value]
        )
        leaders = bayes.leaders(belief)
        if not leaders:
            return _Account([_because(state, [Ground(Message("the answers rule out every possibility"))])])
        if len(leaders) > 1 and len(ranked) > 1:
            tied = listed([case.value(plain(value), name) for value in leaders])
            return _Account([_because(state, [Ground(Message("{values} are equally likely", values=tied))])])
        sentences, grounds = self._standing(decision, ranked[0])
        if ranked[1:] and (share := bayes.probability(belief.log_odds[ranked[1]])):
            second = Message(
                "Next comes {value}, at {share}.", value=case.value(plain(ranked[1]), name), share=Percent(share)
            )
            sentences = [*sentences, second]
        return _Account(sentences, grounds)

    def _standing(self, decision: ir.Decision, value: Any) -> _Account:
        """A hypothesis's probability, and the weightiest signs on each side."""
        share = Percent(bayes.probability(self._record.beliefs[decision.index].log_odds[value]))
        claim = self._case.claim(decision.slot.name, plain(value))
        weights = self._explainer.hypotheses.weights(decision.index, value)
        ranked = sorted(weights, key=lambda sign: -abs(weights[sign]))
        pro = [ground for sign in [s for s in ranked if weights[s] > 0][:_MOST_SIGNS] for ground in self._case.of(sign)]
        con = [ground for sign in [s for s in ranked if weights[s] < 0][:_MOST_SIGNS] for ground in self._case.of(sign)]
        sentences = [Message("The probability that {claim} is {share}.", claim=claim, share=share)]
        sentences += [Message("In its favour, {grounds}", grounds=together(pro))] * bool(pro)
        sentences += [Message("Against it, {grounds}", grounds=together(con))] * bool(con)
        return _Account(sentences, [*pro, *con])

    def _of_fact(self, slot: int, row: m.Row) -> _Account:
        facts = self._explainer.facts
        if facts.prover.is_given((slot, row)):
            return _Account([])
        clause, match, _ = facts.prover.shortest((slot, row))
        grounds = self._case.of_parts(facts.parts_of(match))
        return _Account([_because(self._case.of_fact(slot, row).words, grounds), *self._words_of([clause])], grounds)

    def _of_relation(self, decision: ir.Decision) -> _Account:
        case, slot = self._case, decision.index
        if not self._record.certainties[slot]:
            return _Account([_because(case.said(slot), grounds := case.holding_up(slot))], grounds)
        parts = [part for clause in decision.clauses for part in self._explainer.facts.stopping_parts(clause, ())]
        claim, grounds = Message("{name} is empty", name=case.relation(decision.slot.name)), case.of_parts(parts)
        return _Account([_because(claim, grounds)], grounds)

    def _lack(self, decision: ir.Decision, wanted: Any) -> _Account:
        case, slot, verdict = self._case, decision.index, self._record.verdicts[decision.index]
        actual = Ground("", (slot,))
        if verdict.value is not None and decision.type.same(verdict.value, wanted):
            return _Account([Message("That is already so.")], [actual])
        if verdict.source in (Source.ANSWER, Source.FACT):
            return _Account([case.said(slot)])
        if any(hypothesis.value == wanted and hypothesis.is_written for hypothesis in decision.hypotheses):
            standing = self._standing(decision, wanted)
            return _Account(standing.sentences, [*standing.grounds, actual])
        claim = case.claim(decision.slot.name, plain(wanted), decision.slot.member)
        clauses = [c for c in offering(decision, wanted) if c.constant is not None and not decision.is_total]
        if not clauses:
            is_possible = offering(decision, wanted) or wanted in (decision.default, decision.otherwise)
            return _Account([] if is_possible else [Message("No rule says that {claim}", claim=claim)], [actual])
        sentences: list[str] = []
        grounds: list[Ground] = []
        words: str
        for clause in case.nearest(clauses):
            stops = case.stoppage(clause)
            tests = [part.origin for part in ir.conjuncts(clause.condition) if not self._is_step(part)]
            if stops and (test := m.all_of(tests)):
                words = Message("{claim} when {test}", claim=claim, test=self._any_case.condition(test))
                sentences += [words, Message("But {grounds}", grounds=together(stops))]
                grounds += stops
            else:
                words = _because(Message("one rule says that {claim}", claim=claim), case.of(clause.condition))
                return _Account([words, Message("But another rule counts for as much or more.")], [actual])
        return _Account(sentences, grounds)

    def _is_step(self, node: ir.Node) -> bool:
        return any(is_working(self._plan.decisions[slot]) for slot in node.reads)

    def _matter(self, link: Link) -> str:
        """What a link of a question's chain helps to decide."""
        case, decision = self._case, self._plan.decisions[slot_of(link.served)]
        name, member = decision.slot
        if decision.attribute is None:
            return case.relation(name)
        if isinstance(link.reason, m.Template):
            return Message("how to word a later question")
        if link.reason is decision.ask_if:
            return Message("whether to ask {question}", question=case.question(name) or case.name(name))
        value = link.reason.constant if isinstance(link.reason, ir.Clause) and not decision.is_total else None
        if value is None or len(str(value)) > _LONGEST_REPEATED:
            return case.name(name)
        return Message("whether {test}", test=case.claim(name, plain(value), member))

    def _sides(self, decision: ir.Decision, sign: ir.Condition) -> list[str]:
        ratios = self._explainer.hypotheses.ratios(decision, sign)
        if not ratios or ratios[most := max(ratios, key=ratios.__getitem__)] <= 1:
            return []
        claim = self._case.claim(decision.slot.name, plain(most))
        return [
            Message("If {test}, it is likelier that {claim}", test=self._any_case.condition(sign.origin), claim=claim)
        ]

    def _words_of(self, clauses: Iterable[ir.Clause]) -> list[str]:
        """The author's own reasons."""
        return [self._case.because(clause.rule.because) for clause in clauses if clause.rule.because]


def _because(claim: str, grounds: Sequence[Ground], most: int = MOST_LISTED) -> str:
    return Message("{claim}, because {grounds}", claim=claim, grounds=together(grounds, most)) if grounds else claim


def _for_want(claim: str, grounds: Sequence[Ground]) -> str:
    return Message("{claim}, as nothing else applies: {grounds}", claim=claim, grounds=together(grounds))


def ended(sentence: str) -> str:
    return sentence if sentence.rstrip("”»").endswith((".", "!", "?", "…")) else f"{sentence}."
