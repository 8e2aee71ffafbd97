"""A file of cases with the tables of its things, held whole so that any base can run it."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from kbshell.api.knowledge_base import KnowledgeBase, needed_facts
from kbshell.api.list_files import ListFiles, run_with_things
from kbshell.api.tables import settled, spellings_of, spelt_inputs
from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.engine.columnar.records import frame_of, local_model, nested_headings, unanswered
from kbshell.model import Model
from kbshell.paths import CASE
from kbshell.sheets.answer_log import read_log
from kbshell.sheets.header import matcher_for
from kbshell.values import cell_text
from kbshell.values.names import check_spelling


class CaseFile:
    """The `model` helps to find the sheets and the headings. `strays` are known once it has been run."""

    def __init__(
        self, model: Model, path: Path, sheet: str | None, lists: Mapping[str, str | Path], key: Sequence[str]
    ) -> None:
        self.lists = ListFiles(model, path, sheet, lists, key)
        self.table = table = read_log(path, self.lists.sheet, self.lists.expected)
        self.place = SheetPlace(table.file, table.sheet)
        self.strays: list[Diagnostic] = []
        if not len(table.frame):
            raise KBError(Diagnostic("the table has no rows", self.place))

    def frame(self, model: Model) -> pd.DataFrame:
        """With its cells read as `kbshell run` would read them."""
        table, own = self.table, local_model(model, CASE)
        nested = nested_headings(own, table.frame.columns)
        if table.records is not None:
            read, match = frame_of(table.records, own).set_axis(table.frame.index), matcher_for(own)
            spare = [key for key in table.frame.columns if not (match(key) or key in nested or key in read)]
            return pd.concat([read, table.frame[spare]], axis=1)
        try:
            check_spelling(own, table.frame.columns, [*self.lists.tables, *chain(*nested.values())])
            inputs = spelt_inputs(model, table.frame) if table.decimal_mark else {}
        except KBError as error:
            raise KBError(Diagnostic(str(error), self.place)) from None
        return settled(table.frame, inputs, spellings_of(table.frame, inputs, table.decimal_mark))

    def run(self, kb: KnowledgeBase, frame: pd.DataFrame, given: Mapping[str, object] | None = None) -> pd.DataFrame:
        joins = self.lists.joins(kb.model, self.table.frame)
        self.strays = self.lists.strays(joins) or self.strays
        return run_with_things(kb, frame, joins, given=given)

    def absent(self, kb: KnowledgeBase, given: Collection[str] = ()) -> list[str]:
        model = local_model(kb.model, CASE)
        return unanswered(model, self.table.frame, [*given, *self.lists.tables], [*model.inputs, *needed_facts(kb)])

    def keys(self, model: Model) -> dict[str, "pd.Series[Any]"]:
        """The stated ones, or else the first column that the base does not read, if it tells all cases apart."""
        frame, match = self.table.frame, matcher_for(model)
        if stated := self.lists.keys_of(frame):
            return {str(column.name): column for column in stated}
        spare = [label for label in frame if not match(str(label)) and label not in (*model.attribute, *model.relation)]
        texts = set(map(cell_text, frame[spare[0]])) - {""} if spare else set()
        return {str(spare[0]): frame[spare[0]]} if len(texts) == len(frame) else {}
