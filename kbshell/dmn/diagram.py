"""The requirements diagram: inputs at the bottom, and each decision above all that it requires."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from xml.etree.ElementTree import Element, SubElement

_WIDTH, _HEIGHT, _PITCH, _RISE, _MARGIN = 180, 80, 220, 160, 60


def diagram(order: Sequence[str], links: Mapping[str, Mapping[str, str]]) -> Element:
    """`order` has the ids of the elements, each after those it requires. `links` has these by the requirement's id."""
    levels: dict[str, int] = {}
    rows = defaultdict(list)
    for name in order:
        levels[name] = max((levels[each] + 1 for each in links[name].values()), default=0)
        rows[levels[name]].append(name)
    corners: dict[str, tuple[int, int]] = {}
    for level, row in sorted(rows.items()):
        wanted = {name: fmean([corners[each][0] for each in links[name].values()] or [_MARGIN]) for name in row}
        left = _MARGIN - _PITCH
        for name in sorted(row, key=wanted.__getitem__):
            left = max(left + _PITCH, round(wanted[name]))
            corners[name] = left, _MARGIN + (len(rows) - 1 - level) * _RISE
    root = Element("dmndi:DMNDI")
    page = SubElement(root, "dmndi:DMNDiagram", id="diagram")
    for name, (x, y) in corners.items():
        shape = SubElement(page, "dmndi:DMNShape", id=f"shape_{name}", dmnElementRef=name)
        SubElement(shape, "dc:Bounds", x=str(x), y=str(y), width=str(_WIDTH), height=str(_HEIGHT))
    for name in order:
        for link, required in links[name].items():
            edge = SubElement(page, "dmndi:DMNEdge", id=f"edge_{link}", dmnElementRef=link)
            for (x, y), drop in ((corners[required], 0), (corners[name], _HEIGHT)):
                SubElement(edge, "di:waypoint", x=str(x + _WIDTH // 2), y=str(y + drop))
    return root
