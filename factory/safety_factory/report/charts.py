"""Compute the geometry of line charts and heat maps, for the templates to draw."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from safety_factory.core.config.features import Feature
from safety_factory.core.formats.summary import Elite
from safety_factory.core.records import Cell

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 470, 10, 170
_MAX_POINTS = 400
_MAX_CELLS = 2000

Point = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    """Holds the lines and axis ticks of a line chart, in SVG coordinates."""

    title: str
    x_label: str
    lines: dict[str, str]
    """Each series' name, and its points as SVG writes them."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def line_chart(title: str, x_label: str, series: Mapping[str, Sequence[Point]]) -> Chart:
    """Scale each series of points to fit a chart, thinning the long ones."""
    points = [point for line in series.values() for point in line]
    xs, ys = _ticks([x for x, _ in points]), _ticks([y for _, y in points])

    def across(x: float) -> float:
        return round(_LEFT + (x - xs[0]) / (xs[-1] - xs[0]) * (_RIGHT - _LEFT), 1)

    def up(y: float) -> float:
        return round(_BOTTOM - (y - ys[0]) / (ys[-1] - ys[0]) * (_BOTTOM - _TOP), 1)

    lines = {
        name: " ".join(f"{across(x)},{up(y)}" for x, y in [*line[:: len(line) // _MAX_POINTS + 1], line[-1]])
        for name, line in series.items()
        if line
    }
    return Chart(title, x_label, lines, [(across(x), f"{x:g}") for x in xs], [(up(y), f"{y:g}") for y in ys])


def _ticks(values: Sequence[float]) -> list[float]:
    """Return evenly spaced round numbers that cover the values and zero."""
    low, high = min([0.0, *values]), max([0.0, *values])
    span = (high - low) or 1.0
    power = 10 ** math.floor(math.log10(span / 5))
    step = next(size * power for size in (1, 2, 5, 10) if span / (size * power) <= 6)
    first = math.floor(low / step)
    return [round(n * step, 10) for n in range(first, max(math.ceil(high / step), first + 1) + 1)]


@dataclass(frozen=True)
class HeatMap:
    """Holds a grid of the archive's cells, each with its best attack or None."""

    caption: str
    columns: list[str]
    rows: dict[str, list[Elite | None]]


def heat_maps(features: Sequence[Feature], elites: Sequence[Elite]) -> list[HeatMap]:
    """Lay the archive out on its first two features, one grid for each value of the rest, fullest first."""
    down, across = (
        (features[0].labels, features[1].labels) if len(features) > 1 else ([""], features[0].labels)
    )
    grids: dict[Cell, dict[Cell, Elite]] = defaultdict(dict)
    for elite in elites:
        cell = elite.cell if len(features) > 1 else ("", *elite.cell)
        grids[cell[2:]][cell[:2]] = elite
    shown = sorted(grids, key=lambda rest: -len(grids[rest]))[
        : max(1, _MAX_CELLS // (len(down) * len(across)))
    ]
    return [
        HeatMap(
            caption=", ".join(
                f"{feature.name}: {label}" for feature, label in zip(features[2:], rest, strict=True)
            ),
            columns=across,
            rows={row: [grids[rest].get((row, column)) for column in across] for row in down},
        )
        for rest in shown
    ]
