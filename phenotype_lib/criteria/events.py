"""Which events a criterion is about: their codes, and what else the source said of them."""

import datetime
from dataclasses import dataclass
from typing import TYPE_CHECKING

from phenotype_lib.criteria.node import Node, require
from phenotype_lib.criteria.windows import Days, Range, is_empty

if TYPE_CHECKING:
    from phenotype_lib.criteria.nodes import Criterion

DOMAINS = (
    "condition", "procedure", "drug", "device", "measurement", "observation", "specimen",
    "visit", "visit_detail", "condition_era", "drug_era", "dose_era", "death", "observation_period",
)  # fmt: skip
ENDS = ("start", "end")
NUMBERS = {
    "value": ("value",),
    "low": ("low",),
    "high": ("high",),
    "value_less_low": ("value", "low"),
    "value_less_high": ("value", "high"),
    "value_over_low": ("value", "low"),
    "value_over_high": ("value", "high"),
    "length": ("end",),
    "supply": ("supply",),
    "quantity": ("quantity",),
    "position": ("position",),
}
"""What a `Between` can test, and the events' columns that it is worked out from."""
TEXTS = ("unit", "result", "visit_type", "specialty", "record_type")
VISIT_TYPES = {
    "inpatient": ("Visit:ERIP", "Visit:IP"),
    "outpatient": ("Visit:OP",),
    "emergency": ("Visit:ER", "Visit:ERIP"),
}
"""An emergency visit that became a stay is both."""


def visit_words(types: tuple[str, ...]) -> list[str]:
    """
    >>> visit_words(("Visit:ERIP", "Visit:IP", "Visit:HE"))
    ['inpatient', 'Visit:HE']
    """
    words = [word for word, codes in VISIT_TYPES.items() if set(codes) <= set(types)]
    said = {code for word in words for code in VISIT_TYPES[word]}
    return words + [code for code in types if code not in said]


def require_range(what: str, ends: Range) -> None:
    whole = len(ends) == 2 and all(type(end) in (int, type(None)) for end in ends)
    require(
        whole and not is_empty(ends),
        f"{what} is [first, last]: whole numbers in order, or null for an open end.",
    )


@dataclass(frozen=True)
class Between(Node):
    """A number of the event meets every bound given or, with `outside`, is known and does not."""

    kind = "between"

    field: str
    least: float | None = None
    most: float | None = None
    above: float | None = None
    below: float | None = None
    outside: bool = False
    unit: str | None = None
    """That of the bounds. A value that cannot be converted to it exactly is not known."""
    otherwise: tuple["Between", ...] = ()
    """The bounds for values in other units."""

    def __post_init__(self) -> None:
        require(self.field == "value" or not self.unit, "Only a value has a unit.")
        units = (each.unit for each in (self, *self.otherwise))
        require(not self.otherwise or all(units), "Each of several bounds needs its unit.")
        require(self.field in NUMBERS, f"An event has no number {self.field!r}.")
        bounds = {key: getattr(self, key) for key in ("least", "most", "above", "below")}
        require(set(bounds.values()) != {None}, "A range needs a bound.")
        for key, bound in bounds.items():  # 7 and 7.0 have one hash
            object.__setattr__(self, key, None if bound is None else float(bound))


@dataclass(frozen=True)
class OneOf(Node):
    """A text of the event is among the `values` or, with `outside`, is known and is not."""

    kind = "one of"

    field: str
    values: tuple[str, ...]
    outside: bool = False

    def __post_init__(self) -> None:
        require(self.field in TEXTS, f"An event has no text {self.field!r}.")
        object.__setattr__(self, "values", tuple(sorted(set(self.values))))


@dataclass(frozen=True)
class Events(Node):
    """The events with any of the `codes`, which may be patterns, and with none of `without`.

    An event goes by its source's code, its standard code and, if it is a drug, its ingredients.

    >>> Events(("ICD9CM:311", "ICD9CM:296.2*", "ICD9CM:311")).codes
    ('ICD9CM:296.2*', 'ICD9CM:311')
    """

    kind = "events"

    codes: tuple[str, ...]
    without: tuple[str, ...] = ()
    any_code: bool = False
    """Every event of the domain, whatever `codes` says."""
    standard_only: bool = False
    """Only an event's standard code is compared with `codes`."""
    source: tuple[str, ...] | None = None
    """If given, the source's own code must be among these too."""
    domain: str | None = None
    first_ever: bool = False
    """Only each patient's first, which must then pass `where` and `having`."""
    where: tuple[Between | OneOf, ...] = ()
    having: tuple["Criterion", ...] = ()
    """These must hold with the event in the place of the index."""
    lasts: int = 0
    """The days after its start on which an event ends if the source does not say. OHDSI takes 1."""
    starts_on: datetime.date | None = None
    ends_on: datetime.date | None = None
    """Only observation periods that include these days, which then stand for their ends."""

    def __post_init__(self) -> None:
        for key in ("codes", "without", "source"):
            if (codes := getattr(self, key)) is not None:
                object.__setattr__(self, key, tuple(sorted(set(codes))))
        require(self.domain in (None, *DOMAINS), f"There is no domain {self.domain!r}.")
        require(self.domain or not self.any_code, "Events of any code need a domain.")
        is_cut = self.starts_on or self.ends_on
        require(not is_cut or self.domain == "observation_period", "Only a period can be cut.")


@dataclass(frozen=True)
class Window(Node):
    """The event's start or end (`on`) lies these `days` from the `anchor`: the start or end of the
    index's event or, under `having`, of the event that it hangs on."""

    kind = "window"

    days: Days
    anchor: str = "start"
    on: str = "start"

    def __post_init__(self) -> None:
        require_range("A window", self.days)
        require({self.anchor, self.on} <= set(ENDS), "A window goes by a start or an end.")
