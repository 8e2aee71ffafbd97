"""Draws a hypothesis's prior and triples toward the examples' counts, where those contradict them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kbshell import model as m
from kbshell.language.writer import write_condition, write_name, write_value
from kbshell.learners.cases import probed
from kbshell.learners.dataset import Mask
from kbshell.learners.notes import short_chance
from kbshell.learners.revising.trial import Proposal, Trial, swapped

# The expert's own figure counts as much as so many examples.
_EXPERIENCE = 20


def drawn_figures(trial: Trial, model: m.Model, rows: Mask) -> Iterator[Proposal]:
    hypotheses = [it for it in model.hypotheses if it.attribute == trial.target and trial.may_change(it)]
    evidence = list(dict.fromkeys(triple.evidence for hypothesis in hypotheses for triple in hypothesis.triples))
    probes = [m.Rule("", None, (m.Assign("", m.Holds(condition)),)) for condition in evidence]
    truths = dict(zip(evidence, probed(model, trial.cases, probes, m.Kind.BOOLEAN), strict=True))

    def drawn(figure: float, seen: Mask) -> float:
        """The figure itself, unless chance could hardly have given what was seen."""
        counts = np.bincount(seen, minlength=2)
        expected = len(seen) * np.clip([1 - figure, figure], 1e-4, 1)
        if not len(seen) or counts @ np.log(counts.clip(1) / expected) <= trial.price:
            return figure
        return short_chance((counts[1] + _EXPERIENCE * figure) / (len(seen) + _EXPERIENCE))

    for hypothesis in hypotheses:
        title = f"{write_name(hypothesis.attribute)} = {write_value(hypothesis.value)}"
        own = np.array([value == hypothesis.value for value in trial.answers.values])[trial.answers.codes]
        if (prior := drawn(hypothesis.prior, own[rows])) != hypothesis.prior:
            summary = f"Draw the prior of {title} from {hypothesis.prior:g} to {prior:g}"
            yield Proposal(swapped(model, hypothesis, replace(hypothesis, prior=prior)), summary, trial.price, None)
        for place, old in enumerate(hypothesis.triples):
            truth = truths[old.evidence]
            known, yes = rows & truth.notna().to_numpy(), truth.to_numpy(np.bool_, na_value=False)
            py, pn = drawn(old.py, yes[known & own]), drawn(old.pn, yes[known & ~own])
            for new in dict.fromkeys((replace(old, py=py), replace(old, pn=pn), replace(old, py=py, pn=pn))):
                if changes := (new.py != old.py) + (new.pn != old.pn):
                    triples = (*hypothesis.triples[:place], new, *hypothesis.triples[place + 1 :])
                    figures = f"from {old.py:g}, {old.pn:g} to {new.py:g}, {new.pn:g}"
                    summary = f"Draw the triple of {title} on {write_condition(old.evidence)} {figures}"
                    changed = swapped(model, hypothesis, replace(hypothesis, triples=triples))
                    yield Proposal(changed, summary, trial.price + 2 * changes, None)
