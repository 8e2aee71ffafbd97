from pathlib import Path
from xml.etree import ElementTree

import pytest

import kbshell
from kbshell import model as m
from kbshell.authoring.graphs.formats import dot, mermaid
from kbshell.authoring.graphs.graph import Graph
from kbshell.authoring.graphs.views import dependency_graph
from kbshell.diagnostics import KBError
from kbshell.language.writer import write_model


def svg_texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_the_dependency_graph_can_be_narrowed_and_show_rules(kbshell_cli):
    assert kbshell_cli("graph", "car", "--of", "weak_supply", "--rules", "-o", "g.svg").exit_code == 0
    assert set(svg_texts("g.svg")) == {"volts", "lights_dim", "weak_supply", "weak", "healthy"}
    assert 'n0 -->|"asked if"| n3' in kbshell_cli("graph", "car").stdout


def test_a_learned_tree_shares_its_branches(kbshell_cli):
    kbshell_cli("learn", "weather", "--target", "play", "--method", "id3", "-o", "w.kb")
    kbshell_cli("graph", "w.kb", "--tree", "-o", "g.svg")
    texts = svg_texts("g.svg")
    assert [texts.count(text) for text in ("outlook", "humidity", "windy", "sunny", "4 of 4 right")] == [1] * 5


def test_a_proof_holds_only_what_fired(kbshell_cli):
    kbshell_cli("graph", "car", "--set", "engine=starts", "signs=()", "--of", "fault", "-o", "g.dot")
    text = Path("g.dot").read_text("utf-8")
    assert "rule runs" in text and "flat_battery" not in text


@pytest.mark.parametrize("name", ['a"] --> b["', "<script>&amp;</b>", "\\N \\", "#35; `x` {y}|z"])
def test_a_name_stays_text(kbshell_cli, name):
    Path("t.kb").write_text(write_model(m.Model(attributes=(m.Attribute(name, m.Kind.BOOLEAN),))), "utf-8")
    kbshell_cli("graph", "t.kb", "-o", "g.svg")
    assert svg_texts("g.svg") == [name]
    label = kbshell_cli("graph", "t.kb").stdout.splitlines()[1].removeprefix('    n0("').removesuffix('"):::input')
    assert not set(label) & set('"<>&`[]{}|\\')


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("has_card 1.5 a-b", "has_card 1.5 a-b"),
        ("__init__ _x_", "#95;#95;init#95;#95; #95;x#95;"),
        ("1. first", "1#46; first"),
        ("2)", "2#41;"),
        ("- dash", "#45; dash"),
        ("www.example.com", "www#46;example.com"),
        ("wind direction TB", "wind directio#110; TB"),
        ("two\n*lines*\n==", "two\n#42;lines#42;\n#61;="),
    ],
)
def test_a_name_is_neither_markdown_nor_a_statement_to_mermaid(name, label):
    graph = Graph("LR")
    graph.link(graph.node(0, name, "input"), 0, name)
    assert mermaid(graph).count(f'"{label}"') == 2


def test_mermaid_is_refused_past_the_limits_of_its_renderer():
    many, wordy = Graph("LR"), Graph("LR")
    for number in range(500):
        many.link(many.node(number, "a", "input"), 0)
        wordy.node(number, "word " * 20, "input")
    assert mermaid(many).count("-->") == 500
    many.link(0, 1)
    for graph, limit in ((many, "501 arrows"), (wordy, "characters, and the limit for Mermaid is 50,000")):
        with pytest.raises(KBError, match=limit):
            mermaid(graph)
        assert dot(graph).startswith("digraph")


def test_what_cannot_be_drawn_is_refused(kbshell_cli):
    assert ".svg" in kbshell_cli("graph", "car", "-o", "g.bmp").stderr
    assert "no learned rule" in kbshell_cli("graph", "car", "--tree").stderr


def test_a_graph_of_lists_shows_only_what_was_written():
    graph = dependency_graph(kbshell.load("order").engine.plan, "notice.code", with_rules=True)
    arrows = {(graph.nodes[edge.start].label, graph.nodes[edge.end].label) for edge in graph.edges}
    assert arrows == {
        ("lines", "line.sku"),
        *((name, "repeats") for name in ("lines", "line.sku")),
        ("repeats", "line.repeated"),
        *((name, "notices_due") for name in ("line.sku", "line.repeated")),
        *(("notices_due", name) for name in ("notices", "notice.code")),
    }
