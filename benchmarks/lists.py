"""Cases with lists: the bundled `household` beside OpenFisca's country template, and `order` beside ZEN."""

import json
from datetime import date

import click
import numpy as np
import pandas as pd

import kbshell
from benchmarks.measure import extra_megabytes, in_new_process, print_table, timed

MONTH = date(2025, 1, 1)
PERIOD = "2025-01"
TENURES = ("owner", "tenant", "free_lodger", "homeless")


def homes_and_people(count, is_shuffled=False):
    """One or two adults and up to three children a home."""
    rng = np.random.default_rng(count)
    adults, children = rng.integers(1, 3, count), rng.integers(0, 4, count)
    homes = pd.DataFrame(
        {"household": np.arange(count) * 7, "tenure": rng.choice(TENURES, count), "area": rng.integers(10, 200, count)}
    )
    sizes = adults + children
    home = np.repeat(np.arange(count), sizes)
    is_adult = np.arange(len(home)) - (np.cumsum(sizes) - sizes)[home] < adults[home]
    days = np.where(is_adult, rng.integers(6600, 32000, len(home)), rng.integers(1, 6500, len(home)))
    pay = rng.integers(0, 1_500_000, len(home)) / 100 * (is_adult & (rng.random(len(home)) < 0.7))
    people = pd.DataFrame(
        {
            "household": home * 7,
            "role": np.where(is_adult, "adult", "child"),
            "born": np.datetime64(MONTH) - days.astype("timedelta64[D]"),
            "salary": pay,
        }
    )
    return homes, people.sample(frac=1, random_state=0) if is_shuffled else people


def microseconds_each(function, cases):
    return min(timed(lambda at=at: list(map(function, cases[at::3])))[0] for at in range(3)) * 3e6 / len(cases)


def one_household():
    from openfisca_core.simulation_builder import SimulationBuilder
    from openfisca_country_template import CountryTaxBenefitSystem

    kb, law, (homes, people) = kbshell.load("household"), CountryTaxBenefitSystem(), homes_and_people(9000)
    cases, situations = [], []
    for home, (_, members) in zip(homes.to_dict("records"), people.groupby("household"), strict=True):
        things = [{"role": p.role, "born": p.born.date(), "salary": p.salary} for p in members.itertuples()]
        cases.append({"month": MONTH, "tenure": home["tenure"], "area": home["area"], "people": things})
        persons = {
            f"p{at}": {"birth": {"ETERNITY": str(p["born"])}, "salary": {PERIOD: p["salary"]}}
            for at, p in enumerate(things)
        }
        roles = {
            key: [f"p{at}" for at, p in enumerate(things) if p["role"] == role]
            for key, role in (("adults", "adult"), ("children", "child"))
        }
        house = {"accommodation_size": {PERIOD: home["area"]}, "housing_occupancy_status": {PERIOD: home["tenure"]}}
        situations.append({"persons": persons, "households": {"h": roles | house}})

    def theirs(situation):
        return SimulationBuilder().build_from_entities(law, situation).calculate("disposable_income", PERIOD)[0]

    for case, situation in zip(cases[:300], situations, strict=False):
        assert abs(kb.run(case)["disposable"] - theirs(situation)) <= 0.02
    peer, ours = (
        microseconds_each(theirs, situations[300:1200]),
        microseconds_each(lambda case: kb.run(case).goals, cases[300:]),
    )
    return "One household from a dictionary, µs", peer, ours, peer / ours


def many_households(count, is_shuffled):
    from openfisca_core.simulation_builder import SimulationBuilder
    from openfisca_country_template import CountryTaxBenefitSystem

    kb, law, (homes, people) = (
        kbshell.load("household"),
        CountryTaxBenefitSystem(),
        homes_and_people(count, is_shuffled),
    )

    def theirs():
        builder = SimulationBuilder()
        builder.create_entities(law)
        builder.declare_person_entity("person", np.arange(len(people)))
        households = builder.declare_entity("household", homes["household"].to_numpy())
        builder.join_with_persons(
            households, people["household"].to_numpy(), (people["role"] == "child").to_numpy(np.int8)
        )
        simulation = builder.build(law)
        simulation.set_input("birth", "ETERNITY", people["born"].to_numpy("datetime64[D]"))
        simulation.set_input("salary", PERIOD, people["salary"].to_numpy())
        simulation.set_input("accommodation_size", PERIOD, homes["area"].to_numpy())
        simulation.set_input("housing_occupancy_status", PERIOD, pd.Index(TENURES).get_indexer(homes["tenure"]))
        return simulation.calculate("disposable_income", PERIOD)

    def ours():
        return kb.run_tables({"cases": homes, "people": people}, "household", given={"month": MONTH})["cases"][
            "disposable"
        ]

    (peer, expected), (own, found) = timed(theirs, 5), timed(ours, 5)
    assert np.abs(found.to_numpy() - expected).max() <= 0.02
    return (
        f"{count:,} households, people {'in any order' if is_shuffled else 'in order'}, ms",
        peer * 1e3,
        own * 1e3,
        peer / own,
    )


def order_of(lines, rng):
    things = [
        {
            "sku": f"{rng.choice(['BAT', 'NUT', 'CAP', 'PIN'])}-{rng.integers(10 * lines)}",
            "quantity": int(rng.integers(1, 9)),
            "price": int(rng.integers(1, 9000)) / 100,
            "extras": [{"price": int(rng.integers(1, 500)) / 100} for _ in range(rng.integers(3))],
        }
        for _ in range(lines)
    ]
    return json.dumps({"customer": {"tier": str(rng.choice(["basic", "gold"]))}, "lines": things})


def zen_order():
    import zen

    formulas = {
        "amounts": "map(lines, #.quantity * #.price + sum(map(#.extras, #.price)))",
        "total": "sum($.amounts)",
        "most": "max($.amounts)",
        "dearest": "map($.amounts, # == $.most)",
        "decision": "customer.tier == 'basic' and $.total > 1000 ? 'refuse' : 'approve'",
        "batteries": "some(lines, startsWith(#.sku, 'BAT'))",
        "repeats": "some(lines as line, count(lines as other, other.sku == line.sku) > 1)",
    }
    kinds = {"in": "inputNode", "sums": "expressionNode", "out": "outputNode"}
    nodes = [{"id": name, "name": name, "type": kind, "position": {"x": 0, "y": 0}} for name, kind in kinds.items()]
    nodes[1]["content"] = {"expressions": [{"id": key, "key": key, "value": value} for key, value in formulas.items()]}
    edges = [{"id": a, "type": "edge", "sourceId": a, "targetId": b} for a, b in (("in", "sums"), ("sums", "out"))]
    return zen.ZenEngine().create_decision(zen.ZenDecisionContent(json.dumps({"nodes": nodes, "edges": edges})))


def orders(lines):
    kb, theirs, rng = kbshell.load("order"), zen_order(), np.random.default_rng(lines)
    texts = [order_of(lines, rng) for _ in range(max(3, 9000 // lines))]
    for text in texts[:100]:
        ours, expected = kb.run(json.loads(text)), theirs.evaluate(text)["result"]
        assert (ours["total"], ours["decision"], ours["line.dearest"]) == (
            expected["total"],
            expected["decision"],
            expected["dearest"],
        )
        assert ours["notice.code"] == [code for code in ("batteries", "repeats") if expected[code]]
    peer, own = (
        microseconds_each(theirs.evaluate, texts),
        microseconds_each(lambda text: kb.run(json.loads(text)).goals, texts),
    )
    return lines, peer, own, peer / own


def one_large_order(lines, has_gap):
    kb, rng = kbshell.load("order"), np.random.default_rng(lines)
    kb.run(json.loads(order_of(6000, rng)))
    case = json.loads(order_of(lines, rng))
    case["lines"][lines // 2] |= {"price": None} if has_gap else {}
    megabytes, (seconds, result) = extra_megabytes(lambda: timed(lambda: kb.run(case).to_json()))
    assert result["missing"] == [f"lines[{lines // 2 + 1}].price"] * has_gap
    return f"One order of {lines:,} lines{', one without a price' * has_gap}", seconds, seconds / lines * 1e6, megabytes


def many_orders(count):
    kb, rng = kbshell.load("order"), np.random.default_rng(count)
    frame = pd.DataFrame([json.loads(order_of(5, rng)) for _ in range(count)])
    kb.run_table(frame[:100])
    megabytes, (seconds, _) = extra_megabytes(lambda: timed(lambda: kb.run_table(frame)))
    return f"{count:,} orders of 5 lines, in a column of lists", seconds, seconds / count / 5 * 1e6, megabytes


@click.command()
def main():
    jobs = [
        (one_household,),
        *((many_households, *each) for each in ((300_000, False), (300_000, True), (30_000, False))),
    ]
    print_table("Households", ["Work", "OpenFisca", "kbshell", "Times as fast"], (in_new_process(*job) for job in jobs))
    headings = ["Lines", "ZEN", "kbshell", "Times as fast"]
    print_table(
        "Microseconds an order, from JSON",
        headings,
        (in_new_process(orders, lines) for lines in (3, 10, 30, 100, 1000)),
    )
    jobs = [(one_large_order, lines, has_gap) for has_gap in (False, True) for lines in (10_000, 100_000)]
    jobs += [(many_orders, count) for count in (2000, 20_000)]
    print_table("Growth", ["Work", "Seconds", "µs a line", "MB"], (in_new_process(*job) for job in jobs))


if __name__ == "__main__":
    main()
