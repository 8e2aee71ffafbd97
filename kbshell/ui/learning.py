"""The work of `kbshell learn`: running the learner, saving its text and telling what happened."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

from kbshell import model as m
from kbshell.api.examples import locate_table
from kbshell.api.facts import with_table_rows
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.api.learning import LearnedBase, Progress, RevisedBase, learn
from kbshell.authoring.testing import run_tests
from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, counted
from kbshell.files import write_text
from kbshell.language.includes import SIZE_LIMIT, read_source
from kbshell.language.loader import parse_model
from kbshell.language.source import plain_text
from kbshell.language.writer import write_name
from kbshell.learners.chances import CardNames
from kbshell.learners.into.file import rewrite
from kbshell.learners.methods import Reporter
from kbshell.learners.notes import percent
from kbshell.learners.validation import USUAL_FOLDS, folds_run
from kbshell.ui.output import FINDINGS, note, progress, say
from kbshell.ui.output_file import check_output, remember_output

_VALIDATION_SECONDS = 10


def learn_command(
    table: str,
    output: Path | None,
    into: Path | None,
    dry_run: bool,
    force: bool,
    yes: bool,
    trace: bool,
    step: bool,
    folds: int | None,
    columns: tuple[str, ...],
    **options: Any,
) -> int:
    """Returns the exit status."""
    path = locate_table(table)
    if output:
        check_output(output, [path], force)
        if output.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".mkb"):
            raise KBError(Diagnostic("learned rules are .kb text; name a .kb file", SheetPlace(str(output))))
    old = None
    if into:
        text = read_source(into)
        old = KnowledgeBase(with_table_rows(parse_model(text, str(into))), text, path=into)
    with nullcontext() if trace or step else _bars() as show_progress:
        kb = learn(
            path,
            into=old,
            columns=columns or None,
            folds=USUAL_FOLDS if folds is None else folds,
            validation_seconds=_VALIDATION_SECONDS if folds is None else math.inf,
            trace=_stepper(pause=step) if trace or step else None,
            progress=show_progress,
            **options,
        )
    if old and isinstance(kb, RevisedBase):
        return _offer(kb, old, dry_run, yes)
    saved = _save(kb, old, output, dry_run)
    for line in filter(None, (*kb.problems, *kb.notes, _summary(kb), kb.validation)):
        note(str(line))
    broke_a_test = old is not None and _compare_tests(old, kb)
    if saved:
        note(saved)
    only_guesses = all(isinstance(it, m.Rule) and it.condition is None for it in kb.learned) and len(kb.learned) < 2
    return FINDINGS if kb.problems or broke_a_test or only_guesses else 0


def _offer(kb: RevisedBase, old: KnowledgeBase, dry_run: bool, yes: bool) -> int:
    """Shows the revisions, and writes them only with consent."""
    assert old.path
    for line in (*kb.problems, *kb.notes):
        note(line)
    if not kb.revisions:
        note(f"The examples call for no change: none would mend more of their {counted(kb.rows, 'row')} than chance.")
        return FINDINGS if kb.problems else 0
    say(kb.diff)
    for number, revision in enumerate(kb.revisions, 1):
        note(f"{number}. {revision}")
    if (before := kb.before) and (after := kb.validation):
        losses = f", and its log loss from {before.log_loss:.3f} to {after.log_loss:.3f}" if after.log_loss else ""
        note(
            f"Cross-validated, the whole base goes from {percent(before.accuracy)} to {percent(after.accuracy)} right"
            f"{losses} ({counted(after.rows, 'row')}; {folds_run(after.run, after.folds)})."
        )
    breaks_a_test = _compare_tests(old, kb, ("would fail", "would pass", "would change"))
    may_ask = not dry_run and sys.stdin.isatty() and sys.stderr.isatty()
    if not (yes or (may_ask and click.confirm("Write these changes?", err=True))):
        note("Nothing was written; --yes makes the changes.")
        return FINDINGS
    note(f"Updated {old.path}; the previous file is {rewrite(old.path, old.text, kb.text)}.")
    return FINDINGS if kb.problems or breaks_a_test else 0


def bucket_brigade_command(seed: int, step: bool) -> None:
    from kbshell.learners.classifier_system.tasks import show_two_step_task

    show_two_step_task(seed, Reporter(_stepper(pause=step)))


def _save(kb: LearnedBase, old: KnowledgeBase | None, output: Path | None, dry_run: bool) -> str | None:
    if not kb.learned:
        return None
    if len(kb.text.encode("utf-8", "replace")) > SIZE_LIMIT:
        raise KBError(f"the rules pass the limit of {SIZE_LIMIT >> 20} MB on a base; use --prune, or the method auto")
    if output:
        write_text(output, kb.text)
        remember_output(output)
        return f"Wrote {output}."
    if old is None or old.path is None or dry_run:
        say(plain_text(kb.text).removesuffix("\n"))
        return None
    if kb.text == old.text:
        return f"{old.path} already holds these rules."
    return f"Updated {old.path}; the previous file is {rewrite(old.path, old.text, kb.text)}."


def _summary(kb: LearnedBase) -> str:
    if not kb.learned:
        return f"No rule was learned for {kb.target}, so nothing was written."
    own = [it for it in kb.learned if not isinstance(it, m.Rule) or isinstance(it.conclusions[0], m.Assign)]
    right = sum(it.learned.right for it in own if it.learned)
    record = f"right on {right:,} of {counted(kb.rows, 'training row')}"
    items = counted(len(kb.learned) - len(own), "item")
    if isinstance(own[0], m.Rule) and own[0].priority == 0 and own[0].condition is None:
        return f"Learned a sum of {items} for {kb.target}, from {counted(kb.rows, 'row')}."
    if len(own) < len(kb.learned):
        probability = write_name(CardNames.of(kb.target).probability)
        return (
            f"Learned a scorecard of {items} for {kb.target}, {record}.\n"
            f"For the risk itself, run it with --show {probability}, or add that to its goals."
        )
    fallbacks = [it for it in kb.learned if isinstance(it, m.Rule) and it.priority < 0]
    rules = sum(isinstance(it, m.Rule) for it in kb.learned) - len(fallbacks)
    hypotheses = sum(isinstance(it, m.Hypothesis) for it in kb.learned)
    made = counted(hypotheses, "hypothesis", "hypotheses") if hypotheses else counted(rules, "rule")
    return f"Learned {made}{' and a fallback' if fallbacks else ''} for {kb.target}, {record}."


def _compare_tests(
    old: KnowledgeBase, new: KnowledgeBase, verbs: tuple[str, str, str] = ("now fails", "now passes", "changed")
) -> bool:
    """Names the tests whose outcome changed, and returns whether any now fails."""
    changed = [
        after
        for before, after in zip(run_tests(old), run_tests(new), strict=True)
        if bool(before.failures) != bool(after.failures)
    ]
    for outcome in changed:
        verdict = f"{verbs[0]}: {outcome.failures[0].message}" if outcome.failures else verbs[1]
        note(f'The test "{outcome.test.name}" {verdict}.')
    if old.model.tests and not changed:
        note(f"No test of the base {verbs[2]} its outcome.")
    return any(outcome.failures for outcome in changed)


def _stepper(pause: bool) -> Callable[[str], None]:
    def show(step: str) -> None:
        nonlocal pause
        note(step)
        if pause:
            note("-- Enter for the next step, or c to continue to the end --")
            answer = sys.stdin.readline()
            pause = bool(answer) and answer.strip().lower() != "c"
        else:
            note("")

    return show


@contextmanager
def _bars() -> Iterator[Progress]:
    """One progress bar at a time, for whichever stage reports."""
    bars: dict[str, Callable[[float, float | None], None]] = {}
    with ExitStack() as stack:

        def show(stage: str, done: float, total: float | None) -> None:
            if stage not in bars:
                stack.close()
                bars[stage] = stack.enter_context(progress(stage))
            bars[stage](done, total)

        show("Reading", 0, None)
        yield show
