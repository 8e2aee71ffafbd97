"""A picture of how true a base's probabilities are."""

from pathlib import Path

from matplotlib.figure import Figure

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, printable
from kbshell.files import replacing
from kbshell.learners.measures import Score
from kbshell.ui.output_file import check_output, remember_output

_FORMATS = (".png", ".svg", ".pdf")
_MOST_CURVES = 10


def check_picture(path: Path, inputs: list[str], force: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise KBError(Diagnostic(f"name a picture: {', '.join(_FORMATS)}", SheetPlace(str(path))))
    check_output(path, inputs, force)


def draw_calibration(scores: list[Score], path: Path) -> None:
    curves: dict[str, list[tuple[float, float]]] = {}
    for score in scores:
        for part in score.calibration:
            curves.setdefault(printable(f"{score.goal} = {part.value}"), []).append((part.predicted, part.observed))
    if not curves:
        raise KBError("this base gives no probabilities or certainties, so there is no calibration to draw")
    curves = dict(list(curves.items())[-_MOST_CURVES:])
    figure = Figure((6, 6), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel="Probability given", ylabel="Share of those rows that had the value", title="Calibration")
    axes.axline((0, 0), slope=1, color="grey", linestyle=":")
    lines = [axes.plot(*zip(*points, strict=True), marker="o")[0] for points in curves.values()]
    for label in axes.legend(lines, list(curves)).get_texts():
        label.set_parse_math(False)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower())
    remember_output(path)
