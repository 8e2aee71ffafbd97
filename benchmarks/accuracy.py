"""Accuracy and size of learned rules on the UCI sets, beside the peers' recorded results.

python -m benchmarks.accuracy FOLDER [--method M] [--prune] [--sets NAME ...]

FOLDER holds a CSV file for each set, with the class last and `?` for a missing value; a set with its own split has
NAME-train.csv and NAME-test.csv. numeric.json lists each set's numeric columns, and peers.csv the peers' results.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import kbshell
from benchmarks.measure import print_table, timed
from kbshell import model as m
from kbshell.learners.methods import METHODS

FOLDS = 10


def splits(folder, name, numeric):
    """Pairs of training and test rows. A column not listed as numeric holds symbols, even if they are digits."""

    def read(stem):
        table = pd.read_csv(folder / f"{stem}.csv", dtype=str, keep_default_na=False, na_values="?")
        return table.astype({column: float if column in numeric else "category" for column in table})

    if (folder / f"{name}-train.csv").exists():
        return [(read(f"{name}-train"), read(f"{name}-test"))]
    table = read(name)
    fold_of_row = np.random.default_rng(0).permutation(len(table)) % FOLDS
    return [(table[fold_of_row != fold], table[fold_of_row == fold]) for fold in range(FOLDS)]


def conditions(model):
    """A comparison is one condition, a set one for each value, and a range two. Evidence counts as conditions do."""
    written = [rule.condition for rule in model.rules if rule.condition]
    written += [triple.evidence for hypothesis in model.hypotheses for triple in hypothesis.triples]
    total = 0
    for node in (node for condition in written for node in m.walk(condition)):
        match node:
            case m.InValues():
                total += len(node.values)
            case m.InRange():
                total += 2
            case m.Compare() | m.Flag() | m.IsKnown():
                total += 1
    return total


def measure(pairs, options):
    """Accuracy over all test rows, and the mean numbers of rules and conditions. An undecided row is wrong."""
    right, sizes = [], []
    for training, test in pairs:
        target = training.columns[-1]
        kb = kbshell.parse(kbshell.learn(training, target, **options).text)
        verdicts = kb.run_table(test.drop(columns=target))[target]
        right += [verdict == truth for verdict, truth in zip(map(str, verdicts), test[target], strict=True)]
        sizes.append((len(kb.model.rules), conditions(kb.model)))
    return np.mean(right), *np.mean(sizes, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", choices=METHODS, default="auto")
    parser.add_argument("--prune", action="store_true")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="only these sets")
    arguments = parser.parse_args()
    numeric = json.loads((arguments.folder / "numeric.json").read_text())
    names = arguments.sets or list(numeric)
    if unknown := set(names) - set(numeric):
        parser.error(f"numeric.json lists no set called {', '.join(sorted(unknown))}")
    peers = pd.read_csv(arguments.folder / "peers.csv", index_col=["dataset", "peer"]).loc[names]
    peer_names = list(peers.index.unique("peer"))
    options = {"method": arguments.method, "prune": arguments.prune}
    ours = []

    def rows():
        for name in names:
            seconds, result = timed(partial(measure, splits(arguments.folder, name, numeric[name]), options))
            ours.append((*result, seconds))
            results = (result, *(peers.loc[name, peer] for peer in peer_names))
            yield name, *(f"{100 * accuracy:.1f} / {size:.0f}" for accuracy, _, size in results), seconds

    print_table("Accuracy in percent / conditions", ("Set", arguments.method, *peer_names, "CPU seconds"), rows())
    means = {arguments.method: np.mean(ours, axis=0)[:3]}
    means |= {peer: peers.xs(peer, level="peer").mean() for peer in peer_names}
    print_table(
        f"Means over {len(names)} sets",
        ("Learner", "Accuracy", "Rules", "Conditions"),
        ((name, f"{accuracy:.2%}", rules, size) for name, (accuracy, rules, size) in means.items()),
    )
    print(f"\nAll folds of {arguments.method} took {sum(row[-1] for row in ours):.0f} CPU seconds.")


if __name__ == "__main__":
    main()
