"""A DMN file of any version as a tree of elements, and the report of what is made of it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from re import fullmatch
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from kbshell.diagnostics import Diagnostic, KBError, Place, SheetPlace
from kbshell.feel.parsing import Start
from kbshell.feel.standard import Vocabulary
from kbshell.feel.trees import Node
from kbshell.sheets.cells import refusal
from kbshell.sheets.importing.report import Report
from kbshell.values import BadValue
from kbshell.values.names import tidy

MOST_BYTES, DEEPEST = 64 * 2**20, 60

_LOGIC = (
    "literalExpression", "decisionTable", "context", "invocation", "functionDefinition", "conditional", "list",
    "relation", "filter", "for", "some", "every",
)  # fmt: skip
_NAMED = ("variable", "inputData", "decision", "businessKnowledgeModel", "itemComponent", "formalParameter", "output")


class Refused(Exception):
    """The cause is already in the report."""


class Document:
    """Tags and attributes have lost their namespaces, which differ from version to version."""

    def __init__(self, path: Path, report: Report) -> None:
        self.path, self.report = path, report
        self.root = _root(path)
        spaces, level = {self.root.get("namespace", ""), self.root.get("exporter", "")}, [self.root]
        for _ in range(DEEPEST):
            for element in level:
                element.tag = element.tag.rpartition("}")[2]
                for key in [key for key in element.attrib if "}" in key]:
                    spaces.add(key)
                    element.attrib.setdefault(key.rpartition("}")[2], element.attrib[key])
            level = [child for each in level if each.tag not in ("DMNDI", "extensionElements") for child in each]
        if level:
            raise refusal(path, f"its elements are nested past the limit of {DEEPEST} levels")
        self.is_camunda = any("camunda" in each.lower() for each in spaces)
        # Camunda 8 takes no notice of declared types, and its modeller writes `string` unasked.
        self.heeds_types = self.root.get("executionPlatform") != "Camunda Cloud"

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(each.get("name", "") for each in self.root.iter() if each.tag in _NAMED)

    def agrees_on_values(self, expression: str) -> bool:
        """Whether all columns with this heading that list their allowed values list the same."""
        return len(self._allowed[expression]) == 1 and None not in self._allowed[expression]

    @cached_property
    def _allowed(self) -> defaultdict[str, set[frozenset[str] | None]]:
        """To Camunda they are only suggestions, so a column that provides for other values has None."""
        allowed: defaultdict[str, set[frozenset[str] | None]] = defaultdict(set)
        for table in self.root.iter("decisionTable"):
            rows = [rule.findall("inputEntry") for rule in table.findall("rule")]
            for at, column in enumerate(table.findall("input")):
                found, text = allowed[text_of(column.find("inputExpression"))], text_of(column.find("inputValues"))
                cells = (text_of(entry) for row in rows for entry in row[at : at + 1])
                if self.is_camunda and not all(cell.startswith('"') for cell in cells):
                    found.add(None)
                elif text:
                    found.add(frozenset(map(str.strip, text.split(","))))
        return allowed

    def tree(self, element: Element, start: Start = "value") -> Node | None:
        """What an element's text says; None if it is empty or a dash. Raises `BadValue`."""
        if (text := text_of(element)) in ("", "-"):
            if element.find("importedValues") is not None:
                raise BadValue("this expression is kept in another file")
            return None
        language = element.get("expressionLanguage") or self.root.get("expressionLanguage") or "feel"
        is_plain = language.lower() == "juel" and start == "value" and fullmatch(r'[\w.]+|"[^"\\$#]*"', text)
        if "feel" not in language.lower() and not is_plain:
            raise BadValue(f"this is written in {language}, and only FEEL can be read")
        return self._vocabulary.tree(text, start)

    def place(self, where: str) -> SheetPlace:
        return SheetPlace(str(self.path), where)

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Blames a bad value on that place, and raises `Refused`."""
        try:
            yield
        except BadValue as error:
            self.report.error(str(error), self.place(where))
            raise Refused from None


def text_of(element: Element | None) -> str:
    return "" if element is None else (element.findtext("text") or "").strip()


def name_of(element: Element) -> str:
    """The name by which expressions know it."""
    variable = element.find("variable")
    return tidy((variable is not None and variable.get("name")) or element.get("name") or element.get("id") or "")


def wording_of(element: Element) -> tuple[str, str]:
    """Its question or label, and its description."""
    return tidy(element.findtext("question") or element.get("label") or ""), tidy(element.findtext("description") or "")


def type_of(element: Element) -> str | None:
    variable = element.find("variable")
    return (element if variable is None else variable).get("typeRef")


def logic_in(element: Element | None) -> Element | None:
    """The boxed expression that it holds."""
    return next((child for child in (() if element is None else element) if child.tag in _LOGIC), None)


def _root(path: Path) -> Element:
    if path.stat().st_size > MOST_BYTES:
        raise refusal(path, f"this file is larger than the limit of {MOST_BYTES // 2**20} MB")
    try:
        root: Element = ElementTree.fromstring(path.read_bytes())
    except DefusedXmlException:
        raise refusal(path, "this file declares XML entities, which no DMN model needs") from None
    except (ParseError, ValueError, LookupError) as error:
        line, column = getattr(error, "position", (1, 0))
        message = f"this is not well-formed XML: {str(error).partition(':')[0]}"
        raise KBError(Diagnostic(message, Place(str(path), line, column + 1))) from None
    space, _, tag = root.tag.rpartition("}")
    if tag != "definitions" or ("/DMN/" not in space.upper() and root.find("{*}decision") is None):
        raise refusal(path, f"this is no DMN model: its root is <{tag}> in the namespace '{space[1:]}'")
    if "/201301" in space or "/201309" in space:
        raise refusal(path, "this is DMN 1.0; save it as DMN 1.1 or later")
    return root
