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
