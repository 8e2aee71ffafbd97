"""Whole lists: a first one by covering, and its improvement rule by rule in the light of all the others."""

from math import inf

from kbshell.learners.auto.pool import RULE_SIZE, Draft, DraftList, Pool
from kbshell.learners.auto.search import Merit, Search

# A rule's precision is estimated as if it also fired on so many average rows, and on half a good row fewer a condition.
_AVERAGE_ROWS = 12
_MOST_PASSES = 6
_INFLATION = 1.3


def cover(pool: Pool, labels: list[int], doubt: float = 1) -> DraftList:
    """Rules for one class after another, each on the rows left by those before. The last class is the fallback."""
    rules: list[Draft] = []
    left = pool.everything
    for label in labels[:-1]:
        while good := left & pool.classes[label]:
            rule = Search(pool, label, good, left ^ good, _precision(pool.weigh(good) / pool.weigh(left), doubt)).find()
            fired = pool.fired(rule) & left if rule else 0
            if rule is None or 2 * pool.weigh(fired & good) <= pool.weigh(fired):
                break
            rules.append(rule)
            left ^= fired
    return DraftList(tuple(rules), labels[-1])


def polish(pool: Pool, draft: DraftList, price: float, budget: float = inf) -> DraftList:
    """Revises, deletes and adds rules until the list's cost at this price stops falling. It stays within budget."""
    for _ in range(_MOST_PASSES):
        draft, before = _with_new_rules(pool, _revised(pool, draft, price, budget), price, budget), draft
        if pool.cost(draft, price) >= pool.cost(before, price):
            break
    return draft


def shortened(pool: Pool, draft: DraftList, price: float, budget: int) -> DraftList:
    """Raises the price until the list is within its budget, and then spends what is left of that."""
    if draft.conditions <= budget:
        return draft
    dearer = price
    while draft.conditions > budget:
        draft = _revised(pool, draft, dearer := dearer * _INFLATION, draft.conditions)
    starts = draft, DraftList((), pool.majority(pool.everything))
    return min((polish(pool, start, price, budget) for start in starts), key=lambda it: pool.cost(it, price))


def _precision(base_rate: float, doubt: float) -> Merit:
    rows = doubt * _AVERAGE_ROWS
    return lambda good, bad, size: (good + (rows * base_rate - doubt * size / 2)) / (good + bad + rows)


def _search(pool: Pool, label: int, rows: int, right_without: int, price: float, room: float) -> Search:
    """For a rule that `rows` reach. Its worth is the fall in the list's cost."""
    own = pool.classes[label]
    mended, spoilt = rows & own & ~right_without, rows & right_without & ~own
    return Search(pool, label, mended, spoilt, lambda good, bad, size: good - bad - price * size, room)


def _revised(pool: Pool, draft: DraftList, price: float, budget: float) -> DraftList:
    reach = pool.reaching(draft.rules)
    fallback = pool.majority(reach.pop())
    kept: list[Draft] = []
    right, room = pool.classes[fallback], budget - draft.conditions
    for rule, rows in zip(reversed(draft.rules), reversed(reach), strict=True):
        room += len(rule.tests)
        search = _search(pool, rule.label, rows, right, price, room)
        if search.good and search.worth(revised := search.climb(rule)) > 0:
            kept.append(revised)
            right, room = pool.right_with(revised, right), room - len(revised.tests)
    return DraftList(tuple(reversed(kept)), fallback)


def _with_new_rules(pool: Pool, draft: DraftList, price: float, budget: float) -> DraftList:
    """With the rules that pay their way at the top of the list or at its end."""
    for label in pool.labels_by_size():
        while pool.weigh(pool.classes[label] & ~(right := pool.right(draft))) > price * (1 + RULE_SIZE):
            rules, fallback = draft
            longer, room = [draft], budget - draft.conditions
            if last := _search(pool, label, pool.reaching(rules)[-1], right, price, room).find():
                longer.append(DraftList((*rules, last), fallback))
            if rules and (first := _search(pool, label, pool.everything, right, price, room).find()):
                longer.append(DraftList((first, *rules), fallback))
            draft = min(longer, key=lambda it: pool.cost(it, price))
            if draft.rules == rules:
                break
    return draft
