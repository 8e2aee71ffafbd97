"""Holland's classifier system: bids, credit by strength, the bucket brigade and the genetic algorithm."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from random import Random

from kbshell.diagnostics import KBError
from kbshell.learners.methods import SILENT, Reporter
from kbshell.learners.showing import show_tuple

ANY = "#"
UNKNOWN = "?"

LEARNING_RATE = 0.1
FIRST_STRENGTH = 0.5
MUTATION_RATE = 0.1
LONGEST_CHAIN = 20
_BIDS_SHOWN = 5

# One symbol for each place. A string serves where each symbol is a letter or a digit.
Message = Sequence[str]


def spell(symbols: Message) -> str:
    return "".join(symbols) if all(len(symbol) == 1 for symbol in symbols) else show_tuple(symbols)


class Classifier:
    """A pattern, the class that it gives or the message that it posts, and a strength from 0 to 1."""

    def __init__(self, pattern: Message, action: str, strength: float = FIRST_STRENGTH) -> None:
        self.pattern, self.action, self.strength = tuple(pattern), action, strength
        self.demands = frozenset(demand for demand in enumerate(pattern) if demand[1] != ANY)

    def __repr__(self) -> str:
        return f"{spell(self.pattern)} -> {self.action} at {self.strength:.2f}"

    def matches(self, message: Message) -> bool:
        return self.demands.issubset(enumerate(message))

    @property
    def bid(self) -> float:
        """The strength, times the mean of 1 for each exact place and 0.5 for each `#`."""
        return self.strength * (0.5 + 0.5 * len(self.demands) / len(self.pattern))

    def judge(self, right: bool) -> None:
        self.receive((1 if right else -1) * LEARNING_RATE * (1 - self.strength))

    def receive(self, amount: float) -> None:
        self.strength = min(1.0, max(0.0, self.strength + amount))


def cross(first: Classifier, second: Classifier, point: int) -> tuple[Classifier, Classifier]:
    """The two children of a cut after so many places. Each takes after the parent that gave it the larger share."""
    share = point / len(first.pattern)

    def child(head: Classifier, tail: Classifier) -> Classifier:
        strength = share * head.strength + (1 - share) * tail.strength
        return Classifier(
            head.pattern[:point] + tail.pattern[point:], (head if share >= 0.5 else tail).action, strength
        )

    return child(first, second), child(second, first)


class ClassifierSystem:
    """A population that answers messages. An action among the `classes` is an answer; any other is posted."""

    def __init__(
        self,
        classes: Collection[str],
        classifiers: Iterable[Classifier] = (),
        *,
        size: int = 400,
        seed: int = 0,
        reporter: Reporter = SILENT,
    ) -> None:
        self.classes, self.classifiers, self.size = classes, list(classifiers), size
        self.random, self.reporter = Random(seed), reporter

    def answer(self, message: Message) -> str | None:
        """The class that the highest bids lead to. Nothing is learned."""
        chain = self._chain(message)
        return chain[-1].action if chain and chain[-1].action in self.classes else None

    def reinforce(self, message: Message, right_class: str) -> bool:
        """Answers, and shares out credit. Returns whether the answer was right."""
        return self._credit(self._chain(message), right_class)

    def teach(self, message: Message, right_class: str) -> bool:
        """Reinforces, and after a wrong answer breeds classifiers for this message in place of the one that gave it.

        A strength near 1 hardly falls, so credit alone would never unseat a classifier that is usually right. And as
        exact places bid more, a right classifier makes way for a more general one that would have said the same.
        """
        if right_class not in self.classes:
            raise KBError(f"'{right_class}' is not one of the classes {', '.join(self.classes)}")
        chain = self._chain(message)
        if self._credit(chain, right_class):
            if self._subsumed(chain[-1]):
                self.classifiers.remove(chain[-1])
            return True
        if chain:
            self.classifiers.remove(chain[-1])
        elif self.reporter.tracing:
            self.reporter.step(f"Message {spell(message)}", f"  No classifier matches. It is {right_class}.")
        self._breed(message, right_class)
        return False

    def _subsumed(self, winner: Classifier) -> bool:
        return any(
            other.demands < winner.demands and other.action == winner.action and other.strength >= FIRST_STRENGTH
            for other in self.classifiers
        )

    def _matching(self, message: Message) -> list[Classifier]:
        offered = set(enumerate(message))
        return [classifier for classifier in self.classifiers if classifier.demands <= offered]

    def _chain(self, message: Message) -> list[Classifier]:
        """The winner of each auction, until one answers. Each other winner's action replaces the message list."""
        chain: list[Classifier] = []
        while len(chain) < LONGEST_CHAIN and (bidders := self._matching(message)):
            bidders.sort(key=lambda classifier: -classifier.bid)
            winner = bidders[0] if bidders[0].bid else self.random.choice(bidders)
            if self.reporter.tracing:
                bids = (f"  {bidder} bids {bidder.bid:.2f}" for bidder in bidders[:_BIDS_SHOWN])
                self.reporter.step(
                    f"Message {spell(message)}", *bids, f"  {spell(winner.pattern)} acts: {winner.action}"
                )
            chain.append(winner)
            if winner.action in self.classes:
                break
            message = winner.action
        return chain

    def _credit(self, chain: list[Classifier], right_class: str) -> bool:
        """The bucket brigade: each link pays its bid to the one that set it up, and only the last is judged.

        The first link pays the outside world, or it could gain without ever losing.
        """
        if not chain:
            return False
        lines = []
        if len(chain) > 1 or chain[0].action not in self.classes:
            for place, (link, bid) in enumerate([(link, link.bid) for link in chain]):
                payee = spell(chain[place - 1].pattern) if place else "the outside"
                lines.append(f"  {spell(link.pattern)} pays {bid:.2f} to {payee}")
                link.receive(-bid)
                if place:
                    chain[place - 1].receive(bid)
        right = chain[-1].action == right_class
        chain[-1].judge(right)
        if self.reporter.tracing:
            verdict = "Right" if right else f"Wrong, it is {right_class}"
            self.reporter.step(*lines, f"  {verdict}. Now {'; '.join(map(str, chain))}")
        return right

    def _breed(self, message: Message, right_class: str) -> None:
        """Parents are drawn by strength from those that would have been right, and one made from the message."""
        fresh = Classifier([self._symbol(s, 0.5) for s in message], right_class)
        niche = [classifier for classifier in self._matching(message) if classifier.action == right_class] + [fresh]
        first, second = self.random.choices(niche, [classifier.strength for classifier in niche], k=2)
        point = self.random.randint(1, max(1, len(message) - 1))
        crossed = cross(first, second, point)
        children = [self._mutated(child, message) for child in crossed]
        if self.reporter.tracing:
            self.reporter.step(
                f"  Covering makes {fresh}",
                f"  Crossover of {first} and {'itself' if second is first else second} after place {point}",
                *(
                    f"    gives {a}{'' if a is b else f', mutated to {b}'}"
                    for a, b in zip(crossed, children, strict=True)
                ),
            )
        for child in children:
            if all(child.pattern != other.pattern for other in niche[:-1]):
                niche.insert(0, child)
                self.classifiers.append(child)
        while len(self.classifiers) > self.size:
            self.classifiers.remove(min(self.classifiers[:-2], key=lambda classifier: classifier.strength))

    def _symbol(self, symbol: str, chance_of_any: float) -> str:
        return ANY if symbol == UNKNOWN or self.random.random() < chance_of_any else symbol

    def _mutated(self, child: Classifier, message: Message) -> Classifier:
        """A place may turn into `#`, or from `#` into the message's symbol."""
        pattern = tuple(
            own if self.random.random() >= MUTATION_RATE else self._symbol(offered, own != ANY)
            for own, offered in zip(child.pattern, message, strict=True)
        )
        return child if pattern == child.pattern else Classifier(pattern, child.action, child.strength)
