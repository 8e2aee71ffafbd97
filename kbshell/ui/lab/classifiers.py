"""Holland's classifier system, with a teacher and messages that are typed."""

from collections import Counter
from random import Random

from kbshell.diagnostics import KBError, counted
from kbshell.learners.classifier_system.holland import ANY, FIRST_STRENGTH, Classifier, ClassifierSystem, cross, spell
from kbshell.learners.classifier_system.tasks import NO_CLASS, Teacher
from kbshell.learners.methods import SILENT, Reporter
from kbshell.ui.lab.prompt import whole_number
from kbshell.ui.output import say

GUIDE = """\
teacher 1###1# A1         a message that matches is of class A1; it may be of other classes too
classifier ###21# A1 0.6  add a classifier with this strength
send 143215               hold an auction, and pay the winner if there is a teacher
teach 143215              the same, and breed after a wrong answer
train 5000                teach that many random messages
cross ###21# ##3##5 4     add the children of two classifiers, cut after that place
show                      the teacher's rules, and the strongest classifiers of each class
help, quit"""
_MOST_MESSAGES = 200_000
_MOST_PLACES = 20
_REPORTS = 5
_SHOWN_FOR_A_CLASS = 5


class Classroom:
    """The first pattern fixes the number of places. Each place holds one of the `symbols`."""

    def __init__(self, symbols: str, seed: int) -> None:
        if not symbols.isalnum():
            raise KBError("the symbols are letters or digits, written together, as in --symbols 01")
        self.symbols, self.places = "".join(dict.fromkeys(symbols)), 0
        self.classes = {NO_CLASS}
        self.teacher = Teacher([])
        self.system = ClassifierSystem(self.classes, seed=seed, reporter=Reporter(say))
        self.random = Random(f"messages {seed}")

    def obey(self, line: str) -> None:
        match line.replace("->", " ").split():
            case ["teacher", pattern, name]:
                self.teacher.rules.append(Classifier(self._pattern(pattern), name))
            case ["classifier", pattern, name, *rest] if len(rest) < 2:
                strength = _strength(rest[0]) if rest else FIRST_STRENGTH
                self.system.classifiers.append(Classifier(self._pattern(pattern), name, strength))
                self.classes.add(name)
            case ["send", message]:
                self._send(self._pattern(message, ""))
            case ["teach", message]:
                self.system.teach(message, self._right_class(self._pattern(message, "")))
            case ["train", count]:
                self._train(whole_number(count, 1, _MOST_MESSAGES))
            case ["cross", first, second, point]:
                children = cross(self._find(first), self._find(second), whole_number(point, 1, self.places - 1))
                self.system.classifiers += children
                say("\n".join(f"  gives {child}" for child in children))
            case ["show"]:
                self._show()
            case _:
                raise KBError(f"'{line}' is none of these:\n{GUIDE}")

    def _pattern(self, text: str, wild: str = ANY) -> str:
        if stray := [symbol for symbol in text if symbol not in self.symbols + wild]:
            hint = "a message has no #" if stray[0] == ANY else "--symbols chooses others"
            raise KBError(f"'{stray[0]}' in {text} is not one of the symbols {self.symbols}; {hint}")
        if len(text) != (self.places or min(len(text), _MOST_PLACES)):
            wanted = f"the others have {self.places}" if self.places else f"the limit is {_MOST_PLACES}"
            raise KBError(f"{text} has {counted(len(text), 'place')}, and {wanted}")
        self.places = len(text)
        return text

    def _find(self, pattern: str) -> Classifier:
        found = [classifier for classifier in self.system.classifiers if spell(classifier.pattern) == pattern]
        if not found:
            raise KBError(f"no classifier has the pattern {pattern}")
        return max(found, key=lambda classifier: classifier.strength)

    def _right_class(self, message: str) -> str:
        if not self.teacher.rules:
            raise KBError("there is no teacher yet; give a rule first, as in: teacher 1###1# A1")
        self.classes.add(name := self.teacher(message))
        return name

    def _send(self, message: str) -> None:
        if not any(classifier.matches(message) for classifier in self.system.classifiers):
            say(f"No classifier matches {message}. Type teach {message} to breed some.")
        elif self.teacher.rules:
            self.system.reinforce(message, self._right_class(message))
        else:
            self.system.answer(message)

    def _train(self, count: int) -> None:
        self._right_class("")
        watching, self.system.reporter = self.system.reporter, SILENT
        stretch, answers = -(-count // _REPORTS), []
        for done in range(1, count + 1):
            message = "".join(self.random.choices(self.symbols, k=self.places))
            answers.append(self.system.teach(message, self._right_class(message)))
            if len(answers) == stretch or done == count:
                say(f"After {counted(done, 'message')}: {sum(answers):,} of the last {len(answers):,} right")
                answers.clear()
        self.system.reporter = watching

    def _show(self) -> None:
        for rule in self.teacher.rules:
            say(f"Teacher: {spell(rule.pattern)} -> {rule.action}")
        say(counted(len(self.system.classifiers), "classifier"))
        sizes = Counter(classifier.action for classifier in self.system.classifiers)
        ranked = sorted(self.system.classifiers, key=lambda it: (-round(it.strength, 2), len(it.demands)))
        for name, size in sorted(sizes.items()):
            for classifier in [it for it in ranked if it.action == name][:_SHOWN_FOR_A_CLASS]:
                say(f"  {classifier}")
            if size > _SHOWN_FOR_A_CLASS:
                say(f"    and {size - _SHOWN_FOR_A_CLASS} more for {name}")


def _strength(text: str) -> float:
    try:
        strength = float(text.replace(",", "."))
    except ValueError:
        strength = -1
    if not 0 < strength <= 1:
        raise KBError(f"a strength is a number above 0 and up to 1, not '{text}'")
    return strength
