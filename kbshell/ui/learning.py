"""The work of `kbshell learn`: running the learner, saving its text and telling what happened."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from kbshell import model as m
from kbshell.api.examples import locate_table
from kbshell.api.facts import with_table_rows
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.api.learning import LearnedBase, Progress, learn
from kbshell.authoring.testing import run_tests
from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, counted
from kbshell.files import write_text
from kbshell.language.includes import SIZE_LIMIT, read_source
from kbshell.language.loader import parse_model
from kbshell.language.source import plain_text
from kbshell.learners.into.file import rewrite
from kbshell.learners.methods import Reporter
from kbshell.learners.validation import USUAL_FOLDS
from kbshell.ui.output import FINDINGS, note, progress, say
from kbshell.ui.output_file import check_output, remember_output

_VALIDATION_SECONDS = 10


def learn_command(
    table: str,
    output: Path | None,
    into: Path | None,
    dry_run: bool,
    force: bool,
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
    saved = _save(kb, old, output, dry_run)
    for line in filter(None, (*kb.problems, *kb.notes, _summary(kb), kb.validation)):
        note(str(line))
    broke_a_test = old is not None and _compare_tests(old, kb)
    if saved:
        note(saved)
    return FINDINGS if kb.problems or broke_a_test or not kb.learned else 0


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
    fallbacks = [it for it in kb.learned if isinstance(it, m.Rule) and it.priority < 0]
    rules = sum(isinstance(it, m.Rule) for it in kb.learned) - len(fallbacks)
    hypotheses = sum(isinstance(it, m.Hypothesis) for it in kb.learned)
    made = counted(hypotheses, "hypothesis", "hypotheses") if hypotheses else counted(rules, "rule")
    right = sum(it.learned.right for it in kb.learned if it.learned)
    return (
        f"Learned {made}{' and a fallback' if fallbacks else ''} for {kb.target}, "
        f"right on {right:,} of {counted(kb.rows, 'training row')}."
    )


def _compare_tests(old: KnowledgeBase, new: KnowledgeBase) -> bool:
    """Names the tests whose outcome changed, and returns whether any now fails."""
    changed = [
        after
        for before, after in zip(run_tests(old), run_tests(new), strict=True)
        if bool(before.failures) != bool(after.failures)
    ]
    for outcome in changed:
        verdict = f"fails: {outcome.failures[0].message}" if outcome.failures else "passes"
        note(f'The test "{outcome.test.name}" now {verdict}.')
    if old.model.tests and not changed:
        note("No test of the base changed its outcome.")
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
