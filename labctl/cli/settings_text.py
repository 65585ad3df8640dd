"""An adjustment's fit as tables for the terminal."""

from collections.abc import Iterator, Sequence

from ..analysis.adjusted.fit import CHROMATICITY
from ..analysis.adjusted.results import AdjustmentFit, MeanSetting, SettingEllipse
from ..analysis.adjusted.wording import value_text
from .output import aligned_lines, cell_text


def setting_lines(fit: AdjustmentFit) -> Iterator[str]:
    """Tabulate the settings, and then any on each exhibit, and any ellipses of colour."""
    yield from _table_lines(fit.settings)
    yield "low and high are a 95% interval. The SDs are within and between observers. start is from above, less below."
    for exhibit, settings in fit.by_exhibit.items():
        yield from ("", f"On {exhibit}:")
        yield from _table_lines(settings)
    if ellipses := [each for each in fit.ellipses if each.axes == CHROMATICITY]:
        yield from ("", "Ellipses of one SD in u'v', of all settings and within observers:")
        yield from _ellipse_lines(ellipses)


def _table_lines(settings: Sequence[MeanSetting]) -> list[str]:
    """Tabulate settings. Only those of lux have a ratio."""
    table = [["condition", "axis", "mean", "low", "high", "ratio", "SD within", "SD between", "start", "n", "at end"]]
    for each in settings:
        start = each.start_effect.mean if each.start_effect else None
        values = [value_text(value, each.axis) for value in (each.mean, each.low, each.high)]
        spreads = [value_text(value, each.axis) for value in (each.within_sd, each.between_sd, start)]
        ratio = cell_text(each.ratio.mean if each.ratio else None, ".3f")
        table.append([each.condition, each.axis, *values, ratio, *spreads, str(each.trials), str(each.at_end)])
    if not any(each.ratio for each in settings):
        place = table[0].index("ratio")
        table = [row[:place] + row[place + 1 :] for row in table]
    return aligned_lines(table, [place > 1 for place in range(len(table[0]))])


def _ellipse_lines(ellipses: Sequence[SettingEllipse]) -> list[str]:
    table = [["condition", "of", "u'", "v'", "semi-major", "semi-minor", "angle"]]
    for each in ellipses:
        lengths = [f"{value:.4f}" for value in (*each.centre, each.semi_major, each.semi_minor)]
        table.append([each.condition, each.of, *lengths, f"{each.angle_deg:.0f}°"])
    return aligned_lines(table, [place > 1 for place in range(len(table[0]))])
