"""The report's figures."""

import pytest

from labctl.imaging.fonts import east_asian_families
from labctl.report import canvas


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
