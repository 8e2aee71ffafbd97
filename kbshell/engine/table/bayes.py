"""Bayesian updating over a block of cases."""

from functools import reduce

import numpy as np

from kbshell.engine import bayes
from kbshell.engine.table.columns import Bits, Crisp, Floats
from kbshell.engine.table.conditions import Block

# Keeps the matrix of answers small however many questions there are.
_EVIDENCE_AT_ONCE = 32


def log_odds_in(block: Block, evidence: bayes.Evidence) -> tuple[Floats, Bits]:
    """A row of log-odds for each hypothesis, and the cases in which some evidence is known."""
    rows = block.rows
    totals = np.repeat(np.array(evidence.priors)[:, None], rows.count, axis=1)
    informed = []
    certain: list[tuple[list[float], Bits]] = []
    for position, condition in enumerate(evidence.conditions):
        truth = block.truth(condition)
        if isinstance(truth, Crisp):
            certain += [(evidence.yes[position], truth.yes), (evidence.no[position], truth.no)]
            informed.append(truth.yes | truth.no)
            continue
        informed.append(rows.pack(truth != 0))
        for hypothesis, triple in evidence.triples[position]:
            if_true, if_false = (np.where(truth > 0, chance, 1 - chance) for chance in (triple.py, triple.pn))
            above, below = bayes.likelihoods(evidence.hypotheses[hypothesis].prior, if_true, if_false, np.abs(truth))
            weights = np.log(above) - np.log(below)
            totals[hypothesis] += np.nan_to_num(weights, nan=0.0, posinf=bayes.CERTAIN, neginf=bayes.RULED_OUT)
    for start in range(0, len(certain), 2 * _EVIDENCE_AT_ONCE):
        weights, cases = zip(*certain[start : start + 2 * _EVIDENCE_AT_ONCE], strict=True)
        totals += np.array(weights).T @ np.array([rows.unpack(bits) for bits in cases], float)
    totals[totals <= -bayes.INFINITE] = -np.inf
    totals[totals >= bayes.INFINITE] = np.inf
    return totals, reduce(rows.either, informed, rows.none)
