"""Facts that stand in tables."""

from dataclasses import replace
from pathlib import Path

from kbshell.diagnostics import Diagnostic, KBError
from kbshell.model import Model, Relation, Row


def with_loaded_facts(model: Model) -> Model:
    """The model with the rows of each `from` table, which is found beside the file that names it."""
    if all(relation.source is None for relation in model.relations):
        return model
    relations = []
    mistakes: list[Diagnostic] = []
    for relation in model.relations:
        try:
            relations.append(replace(relation, loaded=_loaded(relation)))
        except KBError as error:
            mistakes += error.diagnostics
    if mistakes:
        raise KBError(mistakes)
    return replace(model, relations=tuple(relations))


def read_facts(path: Path, relation: Relation) -> tuple[Row, ...]:
    from kbshell.sheets.columns import read_relation

    return read_relation(path, relation)


def source_of(relation: Relation) -> Path | None:
    if relation.source is None:
        return None
    return Path(relation.place.file if relation.place else "").parent / relation.source


def _loaded(relation: Relation) -> tuple[Row, ...]:
    path = source_of(relation)
    if path is None:
        return ()
    if not path.is_file():
        raise KBError(
            Diagnostic(f"there is no file {path}, where the facts of {relation.name} should be", relation.place)
        )
    return read_facts(path, relation)
