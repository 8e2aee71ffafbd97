"""Whole lists: a first one by covering, and its improvement rule by rule in the light of all the others."""

from kbshell.learners.auto.pool import RULE_SIZE, Draft, DraftList, Pool
from kbshell.learners.auto.search import Merit, Search

# A rule's precision is estimated as if it also fired on so many average rows, and on half a good row fewer a condition.
_AVERAGE_ROWS = 12
_MOST_PASSES = 6


def cover(pool: Pool, labels: list[int], doubt: float = 1) -> DraftList:
    """Rules for one class after another, each on the rows left by those before. The last class is the fallback."""
    rules: list[Draft] = []
    left = pool.everything
    for label in labels[:-1]:
        while good := left & pool.classes[label]:
            rule = Search(pool, label, good, left ^ good, _precision(good.bit_count() / left.bit_count(), doubt)).find()
            fired = pool.fired(rule) & left if rule else 0
            if rule is None or 2 * (fired & good).bit_count() <= fired.bit_count():
                break
            rules.append(rule)
            left ^= fired
    return DraftList(tuple(rules), labels[-1])


def polish(pool: Pool, draft: DraftList, price: float) -> DraftList:
    """Revises, deletes and adds rules until the list's cost at this price stops falling."""
    for _ in range(_MOST_PASSES):
        draft, before = _with_new_rules(pool, _revised(pool, draft, price), price), draft
        if pool.cost(draft, price) >= pool.cost(before, price):
            break
    return draft


def _precision(base_rate: float, doubt: float) -> Merit:
    rows = doubt * _AVERAGE_ROWS
    return lambda good, bad, size: (good + (rows * base_rate - doubt * size / 2)) / (good + bad + rows)


def _search(pool: Pool, label: int, rows: int, right_without: int, price: float) -> Search:
    """For a rule that `rows` reach. Its worth is the fall in the list's cost."""
    own = pool.classes[label]
    mended, spoilt = rows & own & ~right_without, rows & right_without & ~own
    return Search(pool, label, mended, spoilt, lambda good, bad, size: good - bad - price * size)


def _revised(pool: Pool, draft: DraftList, price: float) -> DraftList:
    reach = pool.reaching(draft.rules)
    fallback = pool.majority(reach.pop())
    kept: list[Draft] = []
    right = pool.classes[fallback]
    for rule, rows in zip(reversed(draft.rules), reversed(reach), strict=True):
        search = _search(pool, rule.label, rows, right, price)
        if search.good and search.worth(revised := search.climb(rule)) > 0:
            kept.append(revised)
            right = pool.right_with(revised, right)
    return DraftList(tuple(reversed(kept)), fallback)


def _with_new_rules(pool: Pool, draft: DraftList, price: float) -> DraftList:
    """With the rules that pay their way at the top of the list or at its end."""
    for label in pool.labels_by_size():
        while (pool.classes[label] & ~(right := pool.right(draft))).bit_count() > price * (1 + RULE_SIZE):
            rules, fallback = draft
            longer = [draft]
            if last := _search(pool, label, pool.reaching(rules)[-1], right, price).find():
                longer.append(DraftList((*rules, last), fallback))
            if rules and (first := _search(pool, label, pool.everything, right, price).find()):
                longer.append(DraftList((first, *rules), fallback))
            draft = min(longer, key=lambda it: pool.cost(it, price))
            if draft.rules == rules:
                break
    return draft
