"""A concept under curation. Nothing here changes: a decision makes a new one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from phenotype_lib.criteria import Count
from phenotype_lib.curation.decisions import Start
from phenotype_lib.curation.view import Origin, Verdict


class MatrixCount(NamedTuple):
    """A `criteria.Count` compiled to the columns of a count matrix."""

    columns: tuple[int, ...] = ()
    threshold: int = 1
    unit: str = "events"

    @classmethod
    def of(cls, count: Count, columns: tuple[int, ...]) -> "MatrixCount":
        """`columns` are its codes', in the order accepted, which `PrefixCache` relies on."""
        return cls(columns, count.least, count.unit)

    def adding(self, *columns: int) -> "MatrixCount":
        return self._replace(columns=(*self.columns, *columns))


class Verdicts(NamedTuple):
    """A concept's name, and the columns of its accepted and rejected codes."""

    title: str
    accepted: tuple[int, ...]
    rejected: tuple[int, ...]
    through: tuple[str | None, ...] = ()
    """The `Judgement.through` of each accepted column, and then of each rejected one."""


class Judgement(NamedTuple):
    column: int | None
    """None for a code that the cohort's dataset lacks."""
    verdict: Verdict
    origin: Origin
    reason: str | None = None
    through: str | None = None
    """The family, pattern or tree that the verdict was on."""


@dataclass(frozen=True, eq=False)
class CuratedConcept:
    name: str
    unit: str
    judgements: Mapping[str, Judgement] = field(default_factory=dict)
    """By code, in the order decided."""
    threshold: int = 1
    pinned: bool = False
    tuned: bool = False
    """Whether the outcome chose the threshold."""
    start: Start | None = None
    """The decision that began it, if that took it from the library."""
    patterns: tuple[str, ...] = ()
    asked: int = 0
    turn: int = 0
    """Questions answered since the curator last turned to it."""
    carrying: frozenset[str] | None = None
    """The codes whose GEM counterparts are asked before anything else."""
    split: frozenset[str] = frozenset()
    """The families of which only a part belongs."""
    by_family: bool = False
    """Whether the curator has answered on a family."""
    threshold_declined: bool = False
    threshold_skipped: MatrixCount | None = None

    @property
    def based_on(self) -> str | None:
        return self.start.based_on if self.start else None

    def judging(self, judgements: Mapping[str, Judgement]) -> "CuratedConcept":
        """A verdict that is only repeated keeps its reason."""
        kept = {code: old for code, old in self.judgements.items() if code not in judgements}
        for code, new in judgements.items():
            old = self.judgements.get(code, new)
            repeated = old.verdict == new.verdict and not new.reason
            kept[code] = new._replace(reason=old.reason) if repeated else new
        return replace(self, judgements=kept)

    def codes(self, verdict: Verdict) -> list[str]:
        return [code for code, each in self.judgements.items() if each.verdict == verdict]

    def is_open(self, code: str) -> bool:
        return code not in self.judgements or self.judgements[code].verdict == "skipped"

    @cached_property
    def tried(self) -> list[int]:
        return [each.column for each in self.judgements.values() if each.column is not None]

    @cached_property
    def verdicts(self) -> Verdicts:
        accepted, rejected = self._columns("accepted"), self._columns("rejected")
        through = (*accepted.values(), *rejected.values())
        return Verdicts(self.name, tuple(accepted), tuple(rejected), through)

    @cached_property
    def listed(self) -> Count:
        """What the session words, counts and saves. Lab results stand in it as codes."""
        return Count.of(self.codes("accepted"), self.threshold, self.unit)

    @cached_property
    def rule(self) -> MatrixCount:
        return MatrixCount.of(self.listed, self.verdicts.accepted)

    def _columns(self, verdict: Verdict) -> dict[int, str | None]:
        judged = (each for each in self.judgements.values() if each.verdict == verdict)
        return {each.column: each.through for each in judged if each.column is not None}
