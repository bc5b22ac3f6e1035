"""Units of measure: which spellings are one unit, and which units convert exactly.

Two units convert only if they do so part by part, either side of each `/`. So mg/dL converts to
g/L, and neither mg/dL to mmol/L nor % to mmol/mol: those depend on what is measured.
"""

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_PREFIXES = {
    "k": 3,
    "": 0,
    "d": -1,
    "c": -2,
    "m": -3,
    "u": -6,
    "mc": -6,
    "n": -9,
    "p": -12,
    "f": -15,
}
_METRIC = ("g", "l", "m", "s", "mol", "eq", "osm", "kat", "pa", "u", "iu")
# By lower-case spelling, without UCUM's brackets: what it measures, and its size.
_PARTS: dict[str, tuple[str, Fraction]] = {
    prefix + base: ("u" if base == "iu" else base, Fraction(10) ** power)
    for base in _METRIC
    for prefix, power in _PREFIXES.items()
} | {
    spelling: (measures, Fraction(size))
    for measures, size, spellings in (
        ("g", "1", "gm gram grams"),
        ("g", "453.59237", "lb lbs lb_av"),
        ("g", "28.349523125", "oz oz_av"),
        ("m", "0.0254", "in in_i inch inches"),
        ("m", "0.3048", "ft ft_i"),
        ("l", "1e-3", "cc cm3"),
        ("l", "1e-6", "mm3 cumm"),
        ("s", "1", "sec second seconds"),
        ("s", "60", "min minute minutes"),
        ("s", "3600", "h hr hour hours"),
        ("s", "86400", "d day days 24h 24.h 24hr"),
        ("u", "1", "unit units"),
        ("%", "1", "percent"),
        ("1.73m2", "1", "1.73_m2 1.73.m2 173.10*-2.m2 1.73sqm"),
        ("count", "1", "1 # cells count beats breaths"),
        ("count", "1e3", "thou thousand"),
        ("count", "1e6", "mil mill million"),
    )
    for spelling in spellings.split()
}
_COUNTS = {"k": 3, "m": 6}
"""Before a volume, as in K/uL, these are thousands and millions of cells."""
_WHOLE = {"mM": "mmol/L", "uM": "umol/L", "nM": "nmol/L", "bpm": "/min", "BPM": "/min"}
_CELSIUS = ("cel", "°c", "degc", "celsius")
_FAHRENHEIT = ("degf", "°f", "fahrenheit")


class _Unit(NamedTuple):
    measures: tuple[str, ...]
    size: Fraction
    zero: Fraction = Fraction(0)


def converted(number: float, unit: str, to: str) -> float | None:
    """None unless the conversion is exact. It is worked in fractions, so a bound stays a bound.

    >>> converted(1.1, "mg/dL", "MG/L"), converted(150, "K/uL", "10*9/L")
    (11.0, 150.0)
    >>> converted(6.5, "%", "mmol/mol"), converted(200, "mg/dL", "mmol/L")
    (None, None)
    """
    given, wanted = _read(unit), _read(to)
    if given.measures != wanted.measures:
        return None
    return float((Fraction(str(number)) - given.zero) * given.size / wanted.size + wanted.zero)


def converts(unit: str, to: str) -> bool:
    return _read(unit).measures == _read(to).measures


def is_same(unit: str, other: str) -> bool:
    return _read(unit) == _read(other)


@lru_cache(maxsize=4096)
def _read(unit: str) -> _Unit:
    text = unicodedata.normalize("NFKC", re.sub("(?<=10)(?=[²³⁶⁹¹])", "*", unit))
    text = text.replace("\N{GREEK SMALL LETTER MU}", "u").replace("m^", "m").strip()
    text = re.sub(r"[\s\[\](){}]", "", _WHOLE.get(text, text).lower())
    if text in _CELSIUS:
        return _Unit(("degrees",), Fraction(1))
    if text in _FAHRENHEIT:
        return _Unit(("degrees",), Fraction(5, 9), Fraction(32))
    first, *rest = text.split("/")
    divisors = list(map(_part, rest))
    if first in _COUNTS and divisors and divisors[0][0] == "l":
        first = f"10*{_COUNTS[first]}"
    measures, size = _part(first or "1")
    for _, divisor in divisors:
        size /= divisor
    return _Unit((measures, *(each for each, _ in divisors)), size)


def _part(text: str) -> tuple[str, Fraction]:
    """What is not known converts only to itself."""
    if power := re.fullmatch(r"x?10[*^e](\d\d?)", text):
        return "count", Fraction(10) ** int(power[1])
    return _PARTS.get(text.removesuffix("creat"), (text, Fraction(1)))
