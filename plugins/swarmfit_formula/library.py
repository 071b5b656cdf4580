"""The genes that a survey tries: each law behind each circuit that suits the readings, and each way to compensate."""

from functools import cache
from itertools import product

from swarmfit_formula.genes import DIVIDERS, FULL_SCALES, LINKS, SIDE_COUNTS, WARPS, Genes, Side
from swarmfit_formula.laws import LAWS, SERIES

DIRECT, OFFSET, KELVIN = range(3)
LOGARITHM = list(WARPS).index("log(x)")
UP_TO_CUBIC = 3
COMMON_LINKS = range(len(LINKS) - 1)


def circuits_for(low: float, high: float) -> tuple[tuple[int, int], ...]:
    """The circuits, each with its full scale, that readings from low to high could have come through."""
    circuits = [(DIRECT, 0), (OFFSET, 0)]
    if low > -273.15 and high < 2000 and high - low > 5:
        circuits.append((KELVIN, 0))
    if low >= 0:
        above = [index for index, supply in enumerate(FULL_SCALES) if supply and high <= supply < 5 * high]
        circuits += product(DIVIDERS, [0, *above[:3]])
    return tuple(circuits)


@cache
def curves(laws: int, circuits: tuple[tuple[int, int], ...], wide: bool) -> list[Genes]:
    """`laws` counts those of plugins too. `wide` tries more series, on more warps of the input."""
    found = [Genes(law, *circuit) for law, circuit in product(range(laws), circuits) if _adds_to(law, *circuit)]
    series = range(len(SERIES) if wide else UP_TO_CUBIC)
    warps = range(len(WARPS)) if wide else (0, LOGARITHM)
    found += [Genes(law, warp=warp, link=link) for law, warp, link in product(series, warps, COMMON_LINKS)]
    for law, circuit, link in product(range(UP_TO_CUBIC + wide), circuits[1:], COMMON_LINKS[:4]):
        if circuit[0] != DIVIDERS[1]:  # a logarithm makes the two dividers alike
            found.append(Genes(law, *circuit, warp=LOGARITHM, link=link))
    return list(dict.fromkeys(found))


def _adds_to(law: int, circuit: int, full_scale: int) -> bool:
    """False where the law's own constants could do what the circuit does."""
    if circuit == DIRECT or law >= len(LAWS):
        return True
    if law < len(SERIES):
        return full_scale > 0 and law < UP_TO_CUBIC
    has_offset = any(part in LAWS[law].text for part in ("x - m", "m - x", "k*x"))
    return full_scale > 0 or not has_offset


@cache
def sides() -> list[Side]:
    found = [Side(0, *degrees) for degrees in product(*map(range, SIDE_COUNTS[1:]))]
    found = [side for side in found if side.bend <= side.gain and side.gain + side.divisor <= 3]
    simple = [(1, 0, 0, 0), (0, 1, 0, 0), (1, 1, 0, 0), (1, 1, 1, 0), (2, 2, 0, 0)]
    return found + [Side(warp, *degrees) for warp in range(1, SIDE_COUNTS.warp) for degrees in simple]
