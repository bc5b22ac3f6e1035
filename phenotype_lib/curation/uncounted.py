"""Refuses a list whose patients a session would count otherwise than `apply` does.

A session counts a matrix's columns. A list also matches an event by codes that are no column, such
as a drug's product.
"""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from phenotype_lib.core.codes.roles import DRUG_SYSTEMS, INGREDIENT
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset.codings import Codings, system_in

_CODE = pl.col("code")


@dataclass(frozen=True)
class UncountedCodes:
    names: pl.DataFrame
    """`code_id, code, is_product`: what events go by, other than their columns."""
    columns: pl.DataFrame
    """`code_id, code`: the columns of those events."""

    @classmethod
    def of(cls, codings: Codings) -> "UncountedCodes":
        columns = codings.shown.select("code_id", "code")
        ingredients = codings.names.filter(role=INGREDIENT)["code"].implode()
        is_product = system_in(_CODE).is_in(DRUG_SYSTEMS) & ~_CODE.is_in(ingredients)
        names = codings.listable.join(columns, on=columns.columns, how="anti")
        names = names.select("code_id", "code", is_product=is_product)
        return cls(names, columns.join(names, on="code_id", how="semi"))

    def refuse(self, concept: str, listed: Collection[str], rejected: Collection[str] = ()) -> None:
        """If a listed code has events that no listed column counts, or a rejected product has
        events that one does."""
        is_listed, is_rejected = (
            _CODE.is_in(pl.Series(list(codes), dtype=pl.String).implode())
            for codes in (listed, rejected)
        )
        is_counted = pl.col("code_id").is_in(self.columns.filter(is_listed)["code_id"].implode())
        for verb, wrong in [
            ("lists", is_listed & ~is_counted),
            ("leaves out", is_rejected & ~is_listed & pl.col("is_product") & is_counted),
        ]:
            if len(found := self.names.filter(wrong)):
                raise PhenoloopError(
                    f"{concept!r} {verb} {min(found['code'])}. This cohort counts its events under "
                    "another code, such as a drug's ingredient, so a session would show wrong "
                    "patient counts. Change the concept in the library, or curate it on a cohort "
                    "whose matrix shows such codes."
                )
