"""Fonts for users' names. Those of Pillow and matplotlib have no Chinese, Japanese or Korean."""

from itertools import groupby

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
# These come with Windows, macOS and Linux.
_EAST_ASIAN = (
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS"),
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
)
_FIRST_EAST_ASIAN = "\u2e80"


def east_asian_families() -> list[str]:
    """List those that are installed, since matplotlib complains of each absent one for each label."""
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    return [name for name in _EAST_ASIAN if name in installed]


def runs_of(text: str, size: int) -> list[tuple[str, Font]]:
    """Split a text into runs that are East Asian or not, each with its font.

    Pillow draws in one font at a time, and some East Asian fonts have no Latin letters.
    """
    runs = ("".join(run) for _, run in groupby(text, lambda letter: letter >= _FIRST_EAST_ASIAN))
    return [(run, _font_for(run, size)) for run in runs]


def _font_for(text: str, size: int) -> Font:
    if text.isascii():
        return ImageFont.load_default(size)
    from matplotlib.font_manager import FontProperties, findfont

    families = east_asian_families() if max(text) >= _FIRST_EAST_ASIAN else []
    return ImageFont.truetype(str(findfont(FontProperties([*families, "DejaVu Sans"]))), size)
