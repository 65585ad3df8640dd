"""What a column's title means, however it is spelt."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from unicodedata import normalize

from ..spectrum import LARGEST_NUMBER

_CHINESE = {
    "wavelength": "波长 波長",
    "name": "名称 名稱 名字 样品名称 样品名 光源名称",
    "sample": "样品 樣品 样本 试样 色样",
    "light": "光源 灯",
    "unit": "单位 單位",
    "note": "备注 備註 说明",
    "index": "序号",
    "id": "编号",
    "channel": "通道 通道号",
    "drive": "驱动 驱动值 驅動",
    "cct": "色温 色溫 相关色温",
    "lux": "照度",
    "observer": "观察者 觀察者 观察员 观测者 被试 受试者",
    "condition": "条件 條件 光照条件 照明条件",
    "rating": "评分 評分 分数 得分 打分",
    "exhibit": "展品 画作",
    "scale": "量表 尺度",
    "age": "年龄",
    "sex": "性别",
    "frame": "帧 数据帧",
    "levels": "电平",
}
_ENGLISH = {word: english for english, words in _CHINESE.items() for word in words.split()}
_WAVELENGTH = re.compile(
    r"(?:(?:x|r|w|wl|nm|λ|spec|spectral|spectral[ _](?:nm|data|pct|dec))[ _]?)?"
    r"(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)(?:[\s_]?[(\[]?(?:nm|纳米)[)\]]?)?(?:\s*[(\[].*[)\]])?",
    re.IGNORECASE,
)
_WAVELENGTH_TITLE = re.compile(
    r"(wave_?lengths?|wave|wl|w_length|wvl|lambda|λ|wellenlänge|longueur_d_onde|nm|nanomet(er|re)s?)(_in)?(_?nm)?(_\d)?"
)


@lru_cache(100_000)
def heading(title: str) -> str:
    """Put a title in its standard spelling: "CCT (K)" and "色温(K)" both become cct_k."""
    words = re.findall(r"[^\W_]+", normalize("NFKC", title).casefold())
    return "_".join(_ENGLISH.get(word, word) for word in words)


def first_of(names: Iterable[str], header: Sequence[str]) -> str:
    """Return the first of the names that a header has, or an empty text."""
    return next((name for name in names if name in header), "")


def wavelength_in(cell: str) -> float | None:
    """Read the wavelength in a cell like 380, 380nm, R's X380 or SPECTRAL_NM_380."""
    match = _WAVELENGTH.fullmatch(cell)
    if not match:
        return None
    nm = float(match[1].replace(",", "."))
    return nm if nm < LARGEST_NUMBER else None


def is_wavelength_title(cell: str) -> bool:
    return bool(_WAVELENGTH_TITLE.fullmatch(heading(cell)))
