"""The Game of Life on cells that are typed as a picture. The rules are a base's, and the engine runs them."""

import json
import re

from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import KBError
from kbshell.engine.answers import after_steps, read_case
from kbshell.ui.lab.prompt import whole_number
from kbshell.ui.output import say
from kbshell.ui.relations import draw, drawable

GUIDE = """\
.#.          a row of the picture, under the last one: # or o is alive, and . is dead
flip 3 4     change the cell at x = 3, y = 4
step 10      play that many steps; one, without a number
show, clear, help, quit"""
_ROW = re.compile(r"[.#oO*]+")
_RELATION = "alive"
_MOST_STEPS = 10_000
_FARTHEST = 1_000_000


class Board:
    """With `as_json`, each step is a line that lists its cells."""

    def __init__(self, kb: KnowledgeBase, as_json: bool) -> None:
        drawable(kb.model, _RELATION)
        self.kb, self.as_json = kb, as_json
        self.cells: set[tuple[int, int]] = set()
        self.next_row = 0

    def obey(self, line: str) -> None:
        match line.split():
            case words if _ROW.fullmatch(row := "".join(words)):
                self.cells |= {(x, self.next_row) for x, mark in enumerate(row) if mark != "."}
                self.next_row += 1
            case ["flip", x, y]:
                self.cells ^= {(whole_number(x, -_FARTHEST, _FARTHEST), whole_number(y, -_FARTHEST, _FARTHEST))}
            case ["step", *count] if len(count) < 2:
                self._play(whole_number(count[0], 1, _MOST_STEPS) if count else 1)
            case ["show"]:
                self._play(0)
            case ["clear"]:
                self.cells, self.next_row = set(), 0
            case _:
                raise KBError(f"'{line}' is none of these:\n{GUIDE}")

    def _play(self, steps: int) -> None:
        case: dict[str, object] = {_RELATION: sorted(self.cells)}
        if self.as_json:
            engine = self.kb.engine
            answers = read_case(engine.evaluator, case)
            for _ in range(steps or 1):
                answers = after_steps(engine.evaluator, answers, min(steps, 1))
                result = engine.run_answers(answers)
                say(json.dumps(sorted(result[_RELATION] or ())))
        else:
            result = draw(self.kb, case, _RELATION, steps)
        if troubles := [*result.conflicts, *result.problems]:
            raise KBError("\n".join(map(str, troubles)))
        self.cells = set(result[_RELATION] or ())
        self.next_row = max((y + 1 for _, y in self.cells), default=self.next_row) if steps else self.next_row
