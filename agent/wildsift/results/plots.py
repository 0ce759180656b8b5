"""Small charts as inline SVG. They use no script or style, so a strict CSP allows them.

All text is escaped. Text and axes take the page's `color`; charts fill their container's width.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import NamedTuple

# Okabe and Ito's palette, which color-blind readers can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888")

_SIZE = 640, 320  # A smaller chart has larger text once it fills its container.
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 20, 12, 46  # Margins.
_LEGEND_ROW, _LETTER = 20, 7  # Pixels; a letter's width is an estimate.

_Scale = Callable[[float], float]


class Line(NamedTuple):
    name: str
    x: Sequence[float]
    y: Sequence[float]
    spread: Sequence[float] | None = None  # Drawn as a band this far above and below.
    dashed: bool = False
    color: int | None = None  # An index into COLORS; by default the line's position.


def line_chart(
    lines: Sequence[Line],
    title: str,
    x_label: str = "",
    y_label: str = "",
    y_range: tuple[float, float] | None = None,
    size: tuple[int, int] = _SIZE,
) -> str:
    """`title` is for screen readers. Values outside `y_range` are drawn at its edge."""
    xs = [x for line in lines for x in line.x] or [0.0]
    ys = [y for line in lines for y in line.y if math.isfinite(y)] or [0.0]
    y_ticks = _ticks([*map(float, y_range)] if y_range else ys)
    across = _scale(min(xs), max(xs), _LEFT, size[0] - _RIGHT)
    up = _scale(y_ticks[0], y_ticks[-1], size[1] - _BOTTOM, _TOP)

    marks, keys = [], []
    for position, line in enumerate(lines):
        color = COLORS[(position if line.color is None else line.color) % len(COLORS)]
        stroke = f'stroke="{color}" stroke-width="2"' + ' stroke-dasharray="6 4"' * line.dashed
        spread = [0.0] * len(line.x) if line.spread is None else line.spread
        rows = [row for row in zip(line.x, line.y, spread, strict=True) if math.isfinite(row[1])]
        middle, upper, lower = (
            [f"{across(x):.1f},{up(y + side * half):.1f}" for x, y, half in rows]
            for side in (0, 1, -1)
        )
        if line.spread is not None:
            band = " ".join(upper + lower[::-1])
            marks.append(f'<polygon points="{band}" fill="{color}" opacity="0.12"/>')
        marks.append(f'<polyline points="{" ".join(middle)}" fill="none" {stroke}/>')
        if len(rows) == 1:
            x, y = across(rows[0][0]), up(rows[0][1])
            marks.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{color}"/>')
        keys.append((line.name, stroke))

    x_ticks = [(across(x), f"{x:g}") for x in _ticks(xs) if min(xs) <= x <= max(xs)]
    return _chart(title, _axes(x_ticks, y_ticks, up, x_label, y_label, size) + marks, keys, size)


def bar_chart(
    names: Sequence[str],
    series: Mapping[str, Sequence[float]],
    title: str,
    x_label: str = "",
    y_label: str = "",
    size: tuple[int, int] = _SIZE,
) -> str:
    """One bar a name, stacking the series, whose values are at least 0."""
    totals = [sum(values) for values in zip(*series.values(), strict=True)]
    y_ticks = _ticks([0, *totals])
    up = _scale(0, y_ticks[-1], size[1] - _BOTTOM, _TOP)
    slot = (size[0] - _RIGHT - _LEFT) / max(len(names), 1)
    width = min(0.8 * slot, 64)

    marks, keys, floors = [], [], [0.0] * len(names)
    for position, (key, values) in enumerate(series.items()):
        color = COLORS[position % len(COLORS)]
        for place, (name, value) in enumerate(zip(names, values, strict=True)):
            bottom, top = up(floors[place]), up(floors[place] + value)
            floors[place] += value
            marks.append(
                f'<rect x="{_LEFT + slot * (place + 0.5) - width / 2:.1f}" y="{top:.1f}" '
                f'width="{width:.1f}" height="{bottom - top:.1f}" fill="{color}">'
                f"<title>{escape(f'{name}, {key}: {value:g}')}</title></rect>"
            )
        keys.append((key, f'stroke="{color}" stroke-width="10"'))

    every = math.ceil((max(map(len, names), default=0) + 2) * _LETTER / slot)
    x_ticks = [(_LEFT + slot * (place + 0.5), name) for place, name in enumerate(names)][::every]
    return _chart(title, _axes(x_ticks, y_ticks, up, x_label, y_label, size) + marks, keys, size)


def _ticks(values: Sequence[float]) -> list[float]:
    """About five round numbers that span the values. Counts get whole ones."""
    low, high = min(values), max(values)
    high = high if high > low else low + 1
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(power * times for times in (1, 2, 5, 10, 20) if power * times * 6 >= high - low)
    if all(isinstance(value, int) for value in values):
        step = max(step, 1)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [index * step for index in range(first, last + 1)]


def _scale(low: float, high: float, start: float, end: float) -> _Scale:
    return lambda value: start + (end - start) * min(max((value - low) / (high - low or 1), 0), 1)


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def _axes(
    x_ticks: list[tuple[float, str]],
    y_ticks: list[float],
    up: _Scale,
    x_label: str,
    y_label: str,
    size: tuple[int, int],
) -> list[str]:
    right, bottom = size[0] - _RIGHT, size[1] - _BOTTOM
    parts = [_text(x, bottom + 18, name) for x, name in x_ticks]
    for y in y_ticks:
        rule = f"M{_LEFT} {up(y):.1f}H{right}"
        parts.append(f'<path d="{rule}" stroke="currentColor" opacity="0.15"/>')
        parts.append(_text(_LEFT - 6, up(y) + 4, f"{y:g}", "end"))
    parts.append(_text((_LEFT + right) / 2, bottom + 38, x_label))
    parts.append(f'<g transform="rotate(-90)">{_text(-(_TOP + bottom) / 2, 13, y_label)}</g>')
    return parts


def _chart(title: str, parts: list[str], keys: list[tuple[str, str]], size: tuple[int, int]) -> str:
    """The finished SVG, with a legend below if there is more than one thing to tell apart."""
    x, height = size
    for name, stroke in keys if len(keys) > 1 else []:
        width = 46 + _LETTER * len(name)
        if x + width > size[0]:
            x, height = _LEFT, height + _LEGEND_ROW
        parts.append(f'<path d="M{x} {height - 10}h22" {stroke}/>')
        parts.append(_text(x + 28, height - 6, name, "start"))
        x += width
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" viewBox="0 0 {size[0]} {height}" '
        f'role="img" aria-label="{escape(title)}" fill="currentColor" font-size="13" '
        f'font-family="system-ui, sans-serif">{"".join(parts)}</svg>'
    )
