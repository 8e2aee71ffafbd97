"""A teacher, and two small tasks on which to watch Holland's classifier system learn."""

from dataclasses import dataclass
from random import Random

from kbshell.learners.classifier_system.holland import Classifier, ClassifierSystem, Message
from kbshell.learners.methods import SILENT, Reporter

NO_CLASS = "none"
_TRIALS_SHOWN = 12


@dataclass(frozen=True)
class Teacher:
    """Knows the right answer to any message. Where the rules of several classes match, it is all of them: `A1+A2`."""

    rules: list[Classifier]
    otherwise: str = NO_CLASS

    def __call__(self, message: Message) -> str:
        return "+".join(sorted({rule.action for rule in self.rules if rule.matches(message)})) or self.otherwise


taught_class = Teacher([Classifier("1###1#", "A1"), Classifier("2##3##", "A1")], "A2")


def taught_task(messages: int = 50_000, seed: int = 0, reporter: Reporter = SILENT) -> ClassifierSystem:
    """A system that started empty and was taught on random messages of six places, each from 1 to 5."""
    system = ClassifierSystem(("A1", "A2"), seed=seed, reporter=reporter)
    random = Random(f"messages {seed}")
    for _ in range(messages):
        message = random.choices("12345", k=6)
        system.teach(message, taught_class(message))
    return system


def two_step_task(trials: int = 60, seed: int = 0, reporter: Reporter = SILENT) -> ClassifierSystem:
    """A system that has learned to find gold, which takes two steps: a door, then a box.

    The message `H0` means the hall. Its classifiers post `L0` or `R0`, for the left or the right room, and each room's
    classifiers open a box. Only the box is judged, so the choice of door can learn only from the bucket brigade.
    """
    steps = [("H#", "L0"), ("H#", "R0"), ("L#", "sand"), ("L#", "dust"), ("R#", "coal"), ("R#", "gold")]
    classifiers = [Classifier(pattern, action) for pattern, action in steps]
    system = ClassifierSystem(("sand", "dust", "coal", "gold"), classifiers, seed=seed, reporter=reporter)
    for _ in range(trials):
        system.reinforce("H0", "gold")
    return system


def show_two_step_task(seed: int, reporter: Reporter) -> None:
    """The first and the last trial in full, and the strengths after each of the others."""
    system = two_step_task(0, seed)
    reporter.step(
        "From the hall (H0), enter the left or the right room (L0, R0), then open a box. One box holds gold.",
        "Only the box is judged, so the choice of room must learn from what the boxes pay it.",
        *(f"  {classifier}" for classifier in system.classifiers),
    )
    for trial in range(1, _TRIALS_SHOWN + 1):
        system.reporter = reporter if trial in (1, _TRIALS_SHOWN) else SILENT
        system.reporter.step(f"Trial {trial}")
        verdict = "found" if system.reinforce("H0", "gold") else "missed"
        reporter.step(f"Trial {trial} {verdict} the gold: {'; '.join(map(str, system.classifiers))}")
