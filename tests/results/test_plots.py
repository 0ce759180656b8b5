import math
from xml.etree import ElementTree

import pytest

from wildsift.results.plots import Line, bar_chart, line_chart

NASTY = '</text><script>"&'


def elements(svg, tag="*"):
    return ElementTree.fromstring(svg).findall(f".//{{*}}{tag}")


def test_text_stays_text_and_nothing_needs_a_style():
    lines = [Line(NASTY, [0, 1], [1, 2], [0.1, 0.1]), Line("b", [0], [1], dashed=True)]
    for svg in (
        line_chart(lines, NASTY, NASTY, NASTY),
        bar_chart([NASTY], {NASTY: [1], "b": [2]}, NASTY, NASTY, NASTY),
    ):
        assert NASTY in [text.text for text in elements(svg, "text")]
        assert not elements(svg, "script")
        assert "style" not in svg


def test_bars_stack_in_proportion():
    low, high = elements(bar_chart(["May"], {"a": [10], "b": [30]}, ""), "rect")

    assert float(high.get("height")) == pytest.approx(3 * float(low.get("height")), abs=0.2)
    assert float(high.get("y")) + float(high.get("height")) == pytest.approx(float(low.get("y")))


def test_higher_values_lie_higher_and_gaps_are_skipped():
    (line,) = elements(line_chart([Line("", [0, 1, 2], [5, math.nan, 9])], ""), "polyline")
    (x0, y0), (x1, y1) = (map(float, point.split(",")) for point in line.get("points").split())

    assert x0 < x1
    assert y0 > y1


def test_no_data_still_draws_axes():
    assert elements(line_chart([], ""), "path")
    assert elements(bar_chart([], {}, ""), "path")
