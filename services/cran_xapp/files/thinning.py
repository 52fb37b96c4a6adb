"""Fewer masts from a dense inventory, with no cell left without its cover."""

from collections import defaultdict
from itertools import product
from math import dist

from cran_xapp.errors import InputError
from cran_xapp.ran.site import Ru, Site


def thinned(rus: list[Ru], min_spacing_m: float) -> list[Ru]:
    """Keeps each mast that is at least this far from those kept before it, and those that cover a kept one.

    Indoor cells come last, so that none displaces a mast.
    """
    bare = tuple(ru.model_copy(update={"covered_by": ()}) for ru in rus)
    site = Site.model_construct(name="", epoch_s=1, rus=bare)  # it may be too large to be valid
    try:
        mast_of = site.layout.mast.tolist()
    except ValueError as error:
        raise InputError(str(error)) from None
    masts: defaultdict[int, list[int]] = defaultdict(list)
    for at in site.indoors.argsort(stable=True).tolist():
        masts[mast_of[at]].append(at)
    kept: set[int] = set()
    squares: defaultdict[tuple[float, float], list[list[float]]] = defaultdict(list)
    side_m = max(min_spacing_m, 1)
    for mast, cells in masts.items():
        x_m, y_m = place_m = site.positions_m[cells[0]].tolist()
        near = (
            (x_m // side_m + east, y_m // side_m + north) for east, north in product((-1, 0, 1), repeat=2)
        )
        if all(dist(place_m, other_m) >= min_spacing_m for square in near for other_m in squares[square]):
            squares[x_m // side_m, y_m // side_m].append(place_m)
            kept.add(mast)
    unchecked = list(kept)
    while unchecked:
        names = [name for at in masts[unchecked.pop()] for name in rus[at].covered_by]
        covers = {mast_of[site.ru_index[name]] for name in names if name in site.ru_index} - kept
        kept |= covers
        unchecked += covers
    return [ru for ru, mast in zip(rus, mast_of, strict=True) if mast in kept]
