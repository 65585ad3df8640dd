"""Everyday names for colours, from the xkcd colour survey (CC0), which matplotlib ships."""

from functools import cache

import numpy as np

from ...light.differences import delta_e00
from ...spectrum import Floats
from .spaces import cielab

_RUDE = "barf bile blood booger bruise diarrhea indian piss poison poo poop puke shit sick sickly snot toxic vomit"
_OPINIONS = "bland boring dirty gross hospital icky nasty nice radioactive really ugly weird"
_BRANDS = "barbie barney dodger kermit macaroni tiffany windows"
_SLANG = "blurple bluey browny fluro greeny orangey pinky puce purpley purply reddy urple yellowy"
_MISSPELT = "forrest kelley lavendar liliac ocher ocre orangeish perrywinkle purpleish siena terracota toupe"
_LEFT_OUT = set(f"{_RUDE} {_OPINIONS} {_BRANDS} {_SLANG} {_MISSPELT}".split())


@cache
def named_colours() -> tuple[list[str], Floats]:
    """List the names that can stand in a catalogue, and their CIELAB."""
    from matplotlib.colors import XKCD_COLORS

    codes = {name.removeprefix("xkcd:"): str(code) for name, code in XKCD_COLORS.items()}
    names = [name for name in codes if "/" not in name and _LEFT_OUT.isdisjoint(name.split())]
    rgb = [list(bytes.fromhex(codes[name].removeprefix("#"))) for name in names]
    return names, cielab(rgb)


def names_of(lab: Floats) -> list[str]:
    """Give each colour the name of the nearest named one, by CIEDE2000."""
    names, named_lab = named_colours()
    return [names[row] for row in np.argmin(delta_e00(lab[:, None], named_lab[None]), axis=1)]
