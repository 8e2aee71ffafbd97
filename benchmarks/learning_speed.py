"""Learning from many noisy rows of text, from the DataFrame to the rules' text, beside scikit-learn's tree.

python -m benchmarks.learning_speed [--rows N]
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.measure import extra_megabytes, in_new_process, print_table, timed

COLUMNS = 20
VALUES = np.array(["north", "east", "south", "west"], dtype=object)
NOISE = 0.05
CLEAN_ROWS = 100_000
# The class is yes where any of these holds; each gives a value for some columns.
CONCEPT = (
    {0: 0, 1: 1},
    {0: 1, 2: 2},
    {1: 2, 3: 3},
    {2: 2, 3: 3, 4: 0},
    {0: 2, 5: 1, 6: 1},
    {1: 3, 7: 0, 8: 2},
    {2: 0, 4: 1, 9: 3},
    {3: 1, 5: 2, 7: 3},
)


def table(rows, noise, seed):
    random = np.random.default_rng(seed)
    codes = random.integers(len(VALUES), size=(COLUMNS, rows), dtype=np.int8)
    terms = [np.all([codes[column] == value for column, value in term.items()], axis=0) for term in CONCEPT]
    yes = np.any(terms, axis=0) ^ (random.random(rows) < noise)
    columns = {f"c{column}": VALUES[codes[column]] for column in range(COLUMNS)}
    return pd.DataFrame(columns | {"wanted": np.array(["no", "yes"], dtype=object)[yes.astype(int)]})


def measure_ours(rows, options):
    import kbshell

    kbshell.learn(table(100, NOISE, 2), "wanted", **options).text  # noqa: B018 - loads the modules
    cases, clean = table(rows, NOISE, 0), table(CLEAN_ROWS, 0, 1)
    megabytes, (seconds, text) = extra_megabytes(lambda: timed(lambda: kbshell.learn(cases, "wanted", **options).text))
    kb = kbshell.parse(text)
    return seconds, megabytes, len(kb.model.rules), kbshell.score(kb, clean)["wanted"].accuracy


def measure_scikit_learn(rows, options):
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    cases, clean = table(rows, NOISE, 0), table(CLEAN_ROWS, 0, 1)
    labels, clean_labels = cases.pop("wanted"), clean.pop("wanted")
    encoder = OneHotEncoder(sparse_output=False, dtype=np.float32)
    pipeline = make_pipeline(encoder, DecisionTreeClassifier(random_state=0, **options))
    megabytes, (seconds, _) = extra_megabytes(lambda: timed(lambda: pipeline.fit(cases, labels)))
    return seconds, megabytes, int(pipeline[-1].get_n_leaves()), pipeline.score(clean, clean_labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    runs = [
        ("scikit-learn tree, one-hot, defaults", measure_scikit_learn, rows, {}),
        ("scikit-learn tree, one-hot, stopped early", measure_scikit_learn, rows, {"min_impurity_decrease": 10 / rows}),
        ("kbshell id3, pruned", measure_ours, rows // 10, {"method": "id3", "prune": True}),
        ("kbshell id3, pruned", measure_ours, rows, {"method": "id3", "prune": True}),
        ("kbshell auto", measure_ours, rows // 10, {}),
    ]
    results = [(name, size, *in_new_process(measure, size, setting)) for name, measure, size, setting in runs]
    peer = min(seconds for _, _, seconds, *_ in results[:2])
    print_table(
        f"{COLUMNS} text columns, {NOISE:.0%} wrong labels, a concept of {len(CONCEPT)} rules and a fallback",
        ("Learner", "Rows", "CPU seconds", "Faster peer / this", "Extra MB", "Rules", "Right on clean rows"),
        (
            (name, size, seconds, peer / seconds, megabytes, rules, f"{accuracy:.3%}")
            for name, size, seconds, megabytes, rules, accuracy in results
        ),
    )


if __name__ == "__main__":
    main()
