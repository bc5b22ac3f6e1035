"""Estimates from days of follow-up: Kaplan-Meier, cumulative incidence and concordance."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from phenotype_lib.cohort.follow_up import CENSORED, COMPETING_DEATH, OUTCOME
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Flags, Integers
from phenotype_lib.models.c2y import Floats


@dataclass(frozen=True)
class Times:
    """Some members' follow-up."""

    days: Floats
    event: Integers
    owners: RowOwners

    @classmethod
    def of(cls, members: pl.DataFrame, owners: RowOwners | None = None) -> Self:
        days, event = members["follow_up_days"].to_numpy(), members["event"].to_numpy()
        return cls(days.astype(float), event, owners or RowOwners.of(members))

    @property
    def happened(self) -> Flags:
        return self.event == OUTCOME

    @property
    def died(self) -> Flags:
        return self.event == COMPETING_DEATH

    def reaches(self, day: float) -> bool:
        """Whether the data says what becomes of patients by that day."""
        last = self.days.max(initial=-1)
        return last >= day or (last >= 0 and CENSORED not in self.event[self.days == last])

    def kaplan_meier(self, by: ArrayLike) -> Floats:
        """The share without the outcome, with death taken as censoring."""
        days, outcomes, _ = self._hazards()
        return np.append(1, np.cumprod(1 - outcomes))[np.searchsorted(days, by, "right")]

    def incidence(self, by: ArrayLike) -> Floats:
        """Aalen and Johansen's share with the outcome, which the dead can no longer have.

        >>> times = Times(np.array([1, 2, 3, 4]), np.array([2, 0, 1, 0]), RowOwners())
        >>> times.incidence([2, 3]).tolist(), times.kaplan_meier([2, 3]).tolist()
        ([0.0, 0.375], [1.0, 0.5])
        """
        days, outcomes, deaths = self._hazards()
        free = np.append(1, np.cumprod(1 - outcomes - deaths))[:-1]
        return np.append(0, np.cumsum(free * outcomes))[np.searchsorted(days, by, "right")]

    def exposure(self) -> Floats:
        """Nelson and Aalen's cumulative hazard at the end of each one's follow-up.

        >>> Times(np.array([1, 2, 3, 4]), np.array([1, 0, 1, 0]), RowOwners()).exposure().tolist()
        [0.25, 0.25, 0.75, 0.75]
        """
        days, outcomes, _ = self._hazards()
        return np.cumsum(outcomes)[np.searchsorted(days, self.days)]

    def _hazards(self) -> tuple[Floats, Floats, Floats]:
        days, place, leaving = np.unique(self.days, return_inverse=True, return_counts=True)
        at_risk = leaving[::-1].cumsum()[::-1]
        outcomes, deaths = (np.bincount(place, f) / at_risk for f in (self.happened, self.died))
        return days, outcomes, deaths

    def concordance(self, score: Floats) -> tuple[float, float] | None:
        """Harrell's C, and its standard error by the infinitesimal jackknife over patients.

        A pair counts if one has the outcome while the other is still followed and free of it.
        """
        cases = self.happened
        order = 2 * np.unique(self.days, return_inverse=True)[1] + ~cases
        rank = np.unique(score, return_inverse=True)[1]
        agreeing, pairs = _later_and_lower(order[cases], rank[cases], order, rank)
        if not (total := pairs.sum()):
            return None
        share = agreeing.sum() / total
        order, rank = order.max() - order, rank.max() - rank
        as_later, of = _later_and_lower(order, rank, order[cases], rank[cases])
        influence = as_later - share * of
        influence[cases] += agreeing - share * pairs
        if self.owners.numbers is not None:
            influence = np.bincount(self.owners.numbers, influence)
        return float(share), math.sqrt(influence @ influence) / float(total)


def _later_and_lower(
    order: Integers, rank: Integers, others_order: Integers, others_rank: Integers
) -> tuple[Floats, Integers]:
    """For each row: the later others with a lower rank, a tie counting half; and all later ones.

    The ranks below a row's are one block for each bit that it has set.
    """
    span = int(max(order.max(initial=0), others_order.max())) + 1

    def later_in(block: Integers, others_block: Integers) -> Integers:
        keys = np.sort(others_block * span + others_order)
        stop = np.searchsorted(keys, (block + 1) * span)
        return stop - np.searchsorted(keys, block * span + order, "right")

    lower = later_in(rank, others_rank) / 2
    for bit in range(int(rank.max(initial=0)).bit_length()):
        lower += (rank >> bit & 1) * later_in((rank >> bit) - 1, others_rank >> bit)
    return lower, later_in(0 * rank, 0 * others_rank)
