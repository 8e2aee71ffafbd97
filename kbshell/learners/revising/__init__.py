"""Revises written knowledge by the least change that the examples call for.

Each round weighs every single change by the nats that it saves, beyond those that it takes to state. So a change that
only fits noise is not worth its price.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from math import log, sqrt
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.diagnostics import KBError
from kbshell.learners.cases import outcomes
from kbshell.learners.dataset import Mask
from kbshell.learners.measures import Score, measure
from kbshell.learners.methods import SILENT, Reporter
from kbshell.learners.revising.figures import drawn_figures
from kbshell.learners.revising.rules import edited_rules, exceptions
from kbshell.learners.revising.thresholds import moved_thresholds
from kbshell.learners.revising.trial import Proposal, Trial
from kbshell.learners.validation import Folds, Validation

MOST_RULES, MOST_CHANGES = 300, 20
_BEAM_WIDTH = 2
_SHORTLIST = 5
_STANDARD_ERRORS = 2


class Revision(NamedTuple):
    """One change, and the rows that it puts right and puts wrong."""

    summary: str
    mended: int
    spoilt: int

    def __str__(self) -> str:
        return f"{self.summary} (mends {self.mended:,} rows, spoils {self.spoilt:,})."


class _Draft(NamedTuple):
    model: m.Model
    revisions: tuple[Revision, ...]
    price: float
    inventions: int


def judged_rows(trial: Trial) -> Mask:
    """A row that the base leaves undecided for want of an answer does not contradict it."""
    if (size := len(trial.rules(trial.base))) > MOST_RULES:
        raise KBError(f"{size:,} rules and rows of tables bear on {trial.target}, and {MOST_RULES} can be revised")
    outcome = outcomes(trial.base, trial.cases, [trial.target], details=True)
    return np.asarray(outcome.iloc[:, 0].notna() | (outcome["missing"] == ""))


def revise(trial: Trial, rows: Mask, reporter: Reporter = SILENT) -> tuple[m.Model, tuple[Revision, ...]]:
    drafts = beam = [_Draft(trial.base, (), 0, 0)]

    def worth(draft: _Draft) -> float:
        if trial.is_bayesian:
            return round(trial.likelihood(draft.model, rows) - draft.price, 6)
        return round(int(trial.right(draft.model)[rows].sum()) * nats_a_row - draft.price, 6)

    for done in range(MOST_CHANGES):
        reporter.progress(done, None)
        longer = [it for draft in beam for it in _next_drafts(trial, draft, rows)]
        if not longer:
            break
        drafts = drafts + longer
        nats_a_row = max(_nats_a_row(trial.right(draft.model)[rows]) for draft in drafts)
        longer.sort(key=worth, reverse=True)
        reporter.step(f"Change {done + 1}, the best first:", *(f"  {draft.revisions[-1]}" for draft in longer))
        # One new rule can hide two faults in the old ones, so the drafts that invent least stay in the race.
        kept = longer[:_BEAM_WIDTH] + sorted(longer, key=lambda draft: draft.inventions)[:_BEAM_WIDTH]
        beam = list({(it.model.rules, it.model.tables, it.model.hypotheses): it for it in reversed(kept)}.values())
    best = max(drafts, key=worth) if drafts[1:] else drafts[0]
    return best.model, best.revisions


def _nats_a_row(right: Mask) -> float:
    """What one more right row is worth, if the wrong ones are noise."""
    noise = min(max(1 - right.sum() / max(len(right), 1), 0.02), 0.25)
    return log((1 - noise) / noise)


def _next_drafts(trial: Trial, draft: _Draft, rows: Mask) -> Iterator[_Draft]:
    """With the best further change and, if that invents conditions, with the best two that do not."""
    model, right = draft.model, trial.right(draft.model)
    nats_a_row = _nats_a_row(right[rows])

    def tally(after: Mask) -> tuple[int, int]:
        return int((rows & after & ~right).sum()), int((rows & right & ~after).sum())

    def saving(proposal: Proposal, after: Mask | None) -> float:
        mended, spoilt = (0, 0) if after is None else tally(after)
        is_clear = mended - spoilt > _STANDARD_ERRORS * sqrt(mended + spoilt)
        return round((mended - spoilt) * is_clear * nats_a_row - proposal.price, 6)

    def confirmed(proposal: Proposal) -> float:
        after = trial.right(proposal.model)
        (mended, spoilt), nats = tally(after), saving(proposal, after)
        if trial.is_bayesian and (nats > 0 or proposal.right is None):
            nats = trial.likelihood(proposal.model, rows) - trial.likelihood(model, rows) - proposal.price
        return round(nats, 6) if spoilt - mended <= sqrt(mended + spoilt) else 0

    offers = chain(*(kind(trial, model, rows) for kind in (moved_thresholds, edited_rules, exceptions)))
    hopeful = sorted((it for it in offers if saving(it, it.right) > 0), key=lambda it: -saving(it, it.right))
    shortlist = list(drawn_figures(trial, model, rows))
    if shortlist and trial.only_echoes(model, rows):
        shortlist = [it for it in shortlist if saving(it, trial.right(it.model)) > 0]
    for kind in (False, True):
        shortlist += islice((it for it in hopeful if it.invents == kind and confirmed(it) > 0), _SHORTLIST)
    ranked = sorted((it for it in shortlist if confirmed(it) > 0), key=confirmed, reverse=True)
    for it in ranked[:1] + [it for it in ranked[1:] if ranked[0].invents and not it.invents][:2]:
        revisions = (*draft.revisions, Revision(it.summary, *tally(trial.right(it.model))))
        yield _Draft(it.model, revisions, draft.price + it.price, draft.inventions + it.invents)


def cross_validate(trial: Trial, rows: Mask, folds: Folds) -> tuple[Score, Validation]:
    """The whole base on held-out rows: as it stands, and as the other rows would revise it."""
    tried = [(held_out, revise(trial, rows & ~held_out)[0]) for held_out in folds]

    def score(parts: list[tuple[Mask, m.Model]]) -> Score:
        codes = np.concatenate([trial.answers.codes[part] for part, _ in parts])
        verdicts = pd.concat([trial.verdicts(model)[part] for part, model in parts])
        odds = [np.asarray(trial.chances(model))[part] for part, model in parts if trial.is_bayesian]
        return measure(replace(trial.answers, codes=codes), verdicts, np.vstack(odds) if odds else None)

    before = score([(np.any([part for part, _ in tried], axis=0), trial.base)])
    return before, Validation(**vars(score(tried)), folds=folds.count, run=folds.run, copies=folds.copies)
