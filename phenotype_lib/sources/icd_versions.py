"""Tells code by code which system it is of, where one column holds several."""

from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from phenotype_lib.core.codes import CodeError, canonical

AMBIGUOUS = "ambiguous code: more than one of its systems has it"


@dataclass(frozen=True)
class SystemChoice:
    systems: tuple[str, ...]
    complete: frozenset[str]
    """The codes that stand on their own, of those that two ICD versions spell alike."""

    def of(self, codes: pl.Series) -> pl.Series:
        """Null where the code leaves it open. Text that fits none is rejected under the first."""
        distinct = codes.drop_nulls().unique()
        found = pl.Series(list(map(self._system, distinct)), dtype=pl.String)
        return codes.replace_strict(
            distinct, found, default=self.systems[0], return_dtype=pl.String
        )

    def _system(self, text: str) -> str | None:
        fitting = {}
        for system in self.systems:
            with suppress(CodeError):
                fitting[system] = canonical(system, text)
        if len(fitting) < 2:
            return next(iter(fitting), self.systems[0])
        complete = [system for system, code in fitting.items() if code in self.complete]
        return complete[0] if len(complete) == 1 else None
