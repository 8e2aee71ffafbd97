"""The classifier system beside scikit-XCS and xcsf: CPU time to reach 100% on the multiplexer.

All three learn from the same rows. kbshell is timed from the DataFrame to its rules as text, stops by itself, and is
scored by reloading that text and running it on every possible case. The peers are slow to predict, so they are checked
on 2,048 cases (unseen ones for the 20-bit task), untimed, and stopped at the first perfect check. They learn from a
reward for each answer, as XCS does, where kbshell's UCS is told the class.
"""

import argparse
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import kbshell
from benchmarks.measure import print_table, timed
from kbshell.model import Compare, Flag, walk

TRIALS_PER_CHECK = 2_000
CASES_CHECKED = 2_048
MOST_TRIALS = 200_000


@dataclass(frozen=True)
class Task:
    """`population` is the size usual in the XCS literature."""

    address_bits: int
    training_rows: int
    population: int

    @property
    def width(self) -> int:
        return self.address_bits + 2**self.address_bits

    def answers(self, bits: np.ndarray) -> np.ndarray:
        address = bits[:, : self.address_bits] @ (1 << np.arange(self.address_bits))
        return bits[np.arange(len(bits)), self.address_bits + address]

    def cases(self, seed: int) -> np.ndarray:
        """Every possible case, shuffled. The first ones are the training rows."""
        numbers = np.random.default_rng(seed).permutation(2**self.width)
        return np.column_stack([(numbers >> place & 1).astype(np.int8) for place in range(self.width)])


@dataclass(frozen=True)
class Outcome:
    seconds: float
    accuracy: float
    rules: int
    conditions: int | None = None


TASKS = (Task(3, 2_048, 800), Task(4, 10_000, 2_000))


def run_kbshell(task: Task, cases: np.ndarray, seed: int) -> Outcome:
    training = cases[: task.training_rows]
    names = [f"bit{place}" for place in range(task.width)]
    table = pd.DataFrame(training, columns=names).assign(out=task.answers(training))
    seconds, text = timed(lambda: kbshell.learn(table, "out", "classifier-system", seed=seed).text)
    kb = kbshell.parse(text)
    given = kb.run_table(pd.DataFrame(cases, columns=names))["out"].astype(str).to_numpy()
    tests = [node for rule in kb.model.rules if rule.condition for node in walk(rule.condition)]
    accuracy = np.mean(given == task.answers(cases).astype(str))
    return Outcome(seconds, accuracy, len(kb.model.rules), sum(isinstance(node, Compare | Flag) for node in tests))


def run_scikit_xcs(task: Task, cases: np.ndarray, seed: int) -> Outcome:
    from skXCS import XCS

    training = cases[: task.training_rows]
    xcs = XCS(learning_iterations=1, N=task.population, random_state=seed)
    xcs.fit(training.astype(float), task.answers(training).astype(float))

    def train() -> None:
        # The loop of `fit`, which cannot be called twice.
        for _ in range(TRIALS_PER_CHECK):
            xcs.runIteration(xcs.env.getTrainState())
            xcs.iterationCount += 1
            xcs.env.newInstance()

    seconds, accuracy = until_perfect(train, xcs.predict, task, cases)
    return Outcome(seconds, accuracy, len(xcs.population.popSet))


def run_xcsf(task: Task, cases: np.ndarray, seed: int) -> Outcome:
    from xcsf import XCS

    xcs = XCS(
        x_dim=task.width,
        y_dim=1,
        n_actions=2,
        omp_num_threads=1,
        random_state=seed,
        pop_init=False,
        pop_size=task.population,
        e0=0.01,
        beta=0.2,
        set_subsumption=True,
        ea={"select_type": "tournament", "theta_ea": 25, "subsumption": True},
        action={"type": "integer"},
        condition={"type": "ternary", "args": {"bits": 1, "p_dontcare": 0.5}},
        prediction={"type": "constant"},
    )
    training = cases[: task.training_rows]
    states, answers, random = training.astype(float), task.answers(training), np.random.default_rng(seed)

    def act(state: np.ndarray, answer: int | None = None) -> int:
        xcs.init_trial()
        xcs.init_step()
        action = xcs.decision(state, answer is not None)
        if answer is not None:
            xcs.update(float(action == answer), True)
        xcs.end_step()
        xcs.end_trial()
        return action

    def train() -> None:
        for row in random.integers(len(states), size=TRIALS_PER_CHECK):
            act(states[row], answers[row])

    seconds, accuracy = until_perfect(train, lambda rows: np.array([act(row) for row in rows]), task, cases)
    return Outcome(seconds, accuracy, xcs.pset_size())


def until_perfect(
    train: Callable[[], None], predict: Callable[[np.ndarray], np.ndarray], task: Task, cases: np.ndarray
) -> tuple[float, float]:
    """The time spent training, and the accuracy reached."""

    def accuracy(rows: np.ndarray) -> float:
        return float(np.mean(predict(rows.astype(float)) == task.answers(rows)))

    seconds, checked = 0.0, cases[-CASES_CHECKED:]
    for _ in range(MOST_TRIALS // TRIALS_PER_CHECK):
        seconds += timed(train)[0]
        if all(accuracy(batch) == 1 for batch in np.array_split(checked, 64)):
            return seconds, 1.0
    return seconds, accuracy(checked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="runs of each learner; the median time is shown")
    parser.add_argument("--bits", type=int, nargs="+", default=[11, 20], choices=[11, 20])
    arguments = parser.parse_args()
    learners = {"kbshell": run_kbshell, "scikit-XCS": run_scikit_xcs, "xcsf": run_xcsf}
    run_kbshell(Task(1, 8, 0), Task(1, 8, 0).cases(0), 0)  # Imports are timed for no one.
    for task in (task for task in TASKS if task.width in arguments.bits):
        rows, ours = [], 0.0
        for name, run in learners.items():
            runs = [run(task, task.cases(seed), seed) for seed in range(arguments.seeds)]
            seconds = statistics.median(outcome.seconds for outcome in runs)
            ours = ours or seconds
            accuracy = f"{min(outcome.accuracy for outcome in runs):.2%}"
            conditions = max(outcome.conditions or 0 for outcome in runs) or ""
            rows.append((name, seconds, seconds / ours, accuracy, max(outcome.rules for outcome in runs), conditions))
        headings = ("Learner", "Seconds", "Times kbshell's", "Least accuracy", "Most rules", "Most conditions")
        print_table(f"{task.width}-bit multiplexer, {task.training_rows:,} training rows", headings, rows)


if __name__ == "__main__":
    main()
