"""Line and bar charts, laid out here and drawn as SVG by the template charts/chart.html."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

WIDTH, HEIGHT = 520, 190
LEFT, RIGHT, TOP, BOTTOM = 46, 508, 8, 166
MAX_LABELS = 7
COLOURS = 5

Series = Mapping[str, Sequence[float | None]]
"""Each series' name, and its value for each label. None is a gap."""


@dataclass(frozen=True)
class Mark:
    """A bar, a dot or a tick, with the words that go with it."""

    x: float
    y: float
    text: str
    width: float = 0
    height: float = 0


@dataclass
class Trace:
    name: str
    colour: str
    marks: list[Mark] = field(default_factory=list)


@dataclass
class Chart:
    title: str
    kind: str
    traces: list[Trace]
    x_ticks: list[Mark]
    y_ticks: list[Mark]
    # The same figures as a table: each label with its values in words.
    rows: list[tuple[str, list[str]]]
    diagonal: bool = False
    frame = {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT}
    frame |= {"top": TOP, "bottom": BOTTOM}


def line(
    title: str,
    labels: Sequence[str],
    series: Series,
    *,
    percent: bool = False,
    diagonal: bool = False,
) -> Chart:
    """Values are shares from 0 to 1 when `percent` is set. `diagonal` suits a calibration plot."""
    largest = max((v for values in series.values() for v in values if v is not None), default=0)
    chart, height = _axes(title, "line", labels, series, largest, percent)
    chart.diagonal = diagonal
    for trace, values in zip(chart.traces, series.values(), strict=True):
        trace.marks = [
            Mark(_x(i, labels), BOTTOM - height(value), f"{labels[i]}: {_words(value, percent)}")
            for i, value in enumerate(values)
            if value is not None
        ]
    return chart


def bars(title: str, labels: Sequence[str], series: Series, *, percent: bool = False) -> Chart:
    """Several series are stacked."""
    totals = [sum(values[i] or 0 for values in series.values()) for i in range(len(labels))]
    chart, height = _axes(title, "bars", labels, series, max(totals, default=0), percent)
    width = min(0.72 * (RIGHT - LEFT) / max(len(labels), 1), 44)
    tops = [float(BOTTOM)] * len(labels)
    for trace, values in zip(chart.traces, series.values(), strict=True):
        for i, value in enumerate(values):
            if value:
                tops[i] -= height(value)
                text = f"{labels[i]}: {_words(value, percent)}"
                left = _x(i, labels) - width / 2
                trace.marks.append(Mark(left, tops[i], text, width, height(value)))
    return chart


def _axes(
    title: str, kind: str, labels: Sequence[str], series: Series, largest: float, percent: bool
) -> tuple[Chart, Callable[[float], float]]:
    """A chart without marks, and the height that a value has in it."""
    step = 0.25 if percent else _step(largest)
    steps = 4 if percent else max(math.ceil(largest / step), 1)

    def height(value: float) -> float:
        return (BOTTOM - TOP) * value / (step * steps)

    every = max(math.ceil(len(labels) / MAX_LABELS), 1)
    chart = Chart(
        title,
        kind,
        [Trace(name, str(i + 1) if i < COLOURS else "rest") for i, name in enumerate(series)],
        [Mark(_x(i, labels), BOTTOM, labels[i]) for i in range(len(labels))[::-every]],
        [
            Mark(LEFT, BOTTOM - height(i * step), _words(i * step, percent))
            for i in range(steps + 1)
        ],
        [
            (label, [_words(values[i], percent) for values in series.values()])
            for i, label in enumerate(labels)
        ],
    )
    return chart, height


def _step(largest: float) -> float:
    """A round distance between grid lines, of which five or fewer reach the largest value."""
    if largest <= 0 or 1 <= largest <= 5:
        return 1
    unit = 10.0 ** math.floor(math.log10(largest / 5))
    return next(unit * factor for factor in (1, 2, 5, 10) if 5 * unit * factor >= largest)


def _x(index: int, labels: Sequence[str]) -> float:
    return LEFT + (RIGHT - LEFT) * (index + 0.5) / len(labels)


def _words(value: float | None, percent: bool) -> str:
    if value is None:
        return "–"
    return f"{round(100 * value, 1):g}%" if percent else f"{round(value, 3):,.10g}"
