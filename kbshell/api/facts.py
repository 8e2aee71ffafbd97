"""What a base keeps in files beside it: the facts of relations, and the rows of tables."""

from dataclasses import replace
from pathlib import Path

from kbshell.diagnostics import Diagnostic, KBError
from kbshell.model import Model, Relation, Row, Table


def with_loaded_facts(model: Model) -> Model:
    """The model with the rows of each `from` table, which is found beside the file that names it."""
    model = with_table_rows(model)
    if all(relation.source is None for relation in model.relations):
        return model
    relations = []
    mistakes: list[Diagnostic] = []
    for relation in model.relations:
        try:
            relations.append(replace(relation, loaded=_loaded(relation, model)))
        except KBError as error:
            mistakes += error.diagnostics
    if mistakes:
        raise KBError(mistakes)
    return replace(model, relations=tuple(relations))


def with_table_rows(model: Model) -> Model:
    paths = {table.name: path for table in model.tables if (path := _found(table, "rows"))}
    if not paths:
        return model
    from kbshell.sheets.exported.table_file import with_rows

    return with_rows(model, paths)


def read_facts(path: Path, relation: Relation, model: Model) -> tuple[Row, ...]:
    from kbshell.sheets.columns import read_relation

    return read_relation(path, relation, model)


def source_of(statement: Relation | Table) -> Path | None:
    if statement.source is None:
        return None
    return Path(statement.place.file if statement.place else "").parent / statement.source


def sources_of(model: Model) -> list[Path]:
    """The files that a command which runs this base must leave alone."""
    return [path for path in (*map(source_of, model.relations), *map(source_of, model.tables)) if path]


def _found(statement: Relation | Table, contents: str) -> Path | None:
    if (path := source_of(statement)) and not path.is_file():
        message = f"there is no file {path}, where the {contents} of {statement.name} should be"
        raise KBError(Diagnostic(message, statement.place))
    return path


def _loaded(relation: Relation, model: Model) -> tuple[Row, ...]:
    return read_facts(path, relation, model) if (path := _found(relation, "facts")) else ()
