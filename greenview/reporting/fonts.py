"""Finding an installed font for a text, so that a map never shows boxes."""

from functools import cache

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

# The first comes with Matplotlib. The others are what Linux, macOS and Windows have for Japanese,
# then for Chinese, Korean, Thai and Devanagari.
_FAMILIES = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans JP", "IPAexGothic", "IPAGothic"),
    *("Hiragino Sans", "Yu Gothic", "Meiryo", "MS Gothic"),
    *("Microsoft YaHei", "Malgun Gothic", "WenQuanYi Zen Hei", "Arial Unicode MS"),
    *("Noto Sans Thai", "Leelawadee UI", "Noto Sans Devanagari", "Nirmala UI"),
)


def family_for(text: str) -> str | None:
    """A font family that has every character of the text, or None."""
    needed = set(map(ord, text))
    return next((family for family in _FAMILIES if needed <= _characters(family)), None)


@cache
def _characters(family: str) -> frozenset[int]:
    if family not in fontManager.get_font_names():
        return frozenset()
    return frozenset(get_font(findfont(FontProperties(family=family))).get_charmap())
