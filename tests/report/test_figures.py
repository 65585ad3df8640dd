"""The report's figures."""

import numpy as np
import pytest

from labctl.analysis.psychometric.axes import LevelAxis
from labctl.imaging.fonts import east_asian_families
from labctl.report import canvas
from labctl.report.thresholds import _RoundRatios


def test_a_figure_draws_chinese_and_not_boxes(caplog):
    if not east_asian_families():
        pytest.skip("no Chinese font is installed")

    def drawn(title):
        with canvas.style():
            figure, (axes,) = canvas.panels(1)
            axes.set_title(title)
            return canvas.rendered(figure, "png", simulated=True)

    assert drawn("山") != drawn("水")
    assert not caplog.records


def test_long_names_that_begin_alike_stay_apart():
    names = [f"博物馆展厅照明方案的一个很长的名字 {cct_k} K, as the second supplier made it" for cct_k in (3000, 3500)]
    first, second = canvas.labels_of(names)
    assert (first[:5], second[:5]) == ("…3000", "…3500")
    assert canvas.width_of(first) <= 28


@pytest.mark.parametrize(
    ("sign", "ends", "ticks"),
    [
        (-1, (0.985, 0.6), [0.98, 0.95, 0.9, 0.8]),
        (1, (1.03, 2.2), [1.05, 1.1, 1.2, 1.5, 2]),
        (1, (1.21, 1.49), [1.26, 1.32, 1.38, 1.44]),
    ],
)
def test_an_axis_of_ratios_has_round_ticks(sign, ends, ticks):
    _, (axes,) = canvas.panels(1)
    axes.set(xscale="log", xlim=np.abs(np.log(ends)))
    axes.xaxis.set_major_locator(_RoundRatios(LevelAxis(spacing="log", sign=sign, is_ratio=True)))
    assert np.exp(sign * axes.get_xticks()) == pytest.approx(ticks)


def test_ticks_are_written_with_no_offset():
    with canvas.style():
        figure, (axes,) = canvas.panels(2)
        axes.plot([0.49370, 0.49371])
        figure.draw_without_rendering()
    assert not axes.yaxis.get_offset_text().get_text()
