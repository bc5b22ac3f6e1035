"""Finds the drug events that a cohort's lists would miss."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, expand, system_of
from phenotype_lib.core.codes.roles import DRUG_SYSTEMS, INGREDIENT
from phenotype_lib.criteria import Count, Criterion, counts_in
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.codings import system_in
from phenotype_lib.vocabulary import Vocabulary

Unmapped = dict[str, dict[str, str | None]]
"""For each list, the codes and names of the drugs that it misses."""


def _drug_lists(conditions: Iterable[tuple[str, Criterion]]) -> list[tuple[str, Count]]:
    return [
        (key, count)
        for key, condition in conditions
        for count in counts_in(condition)
        if any(system_of(entry) in DRUG_SYSTEMS for entry in count.codes)
    ]


def unmapped_drugs(
    conditions: Iterable[tuple[str, Criterion]], dataset: Dataset, vocabulary: Vocabulary
) -> Unmapped:
    """For each list, the stored codes that it lacks and whose names say one of its drugs.

    They are drug codes that no map has, and local codes, the commonest first, with names.
    """
    if not (lists := _drug_lists(conditions)):
        return {}
    codings, system = dataset.codings, pl.col("system")
    parts = dict(codings.drugs.group_by("code").agg("target").iter_rows())
    mapped = codings.names.filter(role=INGREDIENT)
    unmapped = (
        codings.shown.join(mapped, on="code_id", how="anti")
        .join(codings.table.select("code_id", "patients"), on="code_id")
        .with_columns(system_in(pl.col("code")))
        .filter(
            system.is_in(list(DRUG_SYSTEMS)) | ~system.is_in(list(SYSTEMS)),
            ~pl.col("code").is_in(mapped["code"].implode()),
        )
        .sort("patients", "code", descending=[True, False])["code"]
        .unique(maintain_order=True)
    )
    if unmapped.is_empty():
        return {}
    # A source's own name may say the drug where a release's does not, and the other way round.
    own = dataset.dictionary()
    listed = [code for _, count in lists for code in _same_drugs(count.codes, {})]
    named = vocabulary.lookup({*unmapped, *listed}).select("code", "name").drop_nulls()
    names = pl.concat([named, own]).with_columns(_words(pl.col("name")))
    texts = pl.concat([names, unmapped.to_frame().with_columns(name=_words(pl.col("code")))])
    shown = dict(named.iter_rows())
    found: Unmapped = {}
    for key, count in lists:
        drugs = names.filter(pl.col("code").is_in(_same_drugs(count.codes, parts)))["name"]
        if terms := [name for name in drugs.unique() if re.search(r"[^\W\d]", name)]:
            alike = texts.filter(pl.col("name").str.contains_any(terms))["code"]
            alike = unmapped.filter(unmapped.is_in(alike.implode()))
            covered = set(expand([*count.codes, *count.events.without], set(alike)).codes)
            found.setdefault(key, {}).update({c: shown.get(c) for c in alike if c not in covered})
    return {key: missed for key, missed in found.items() if missed}


def _same_drugs(listed: Collection[str], ingredients: Mapping[str, Sequence[str]]) -> list[str]:
    """The RxNorm codes of a list, and the products that hold nothing else."""
    drugs = {code for code in listed if system_of(code) == "RxNorm"}
    return [*drugs, *(code for code, parts in ingredients.items() if drugs.issuperset(parts))]


def _words(text: pl.Expr) -> pl.Expr:
    """In lower case and between spaces, so that one contains another only as whole words."""
    spaced = text.str.to_lowercase().str.replace_all(r"\p{L}+|\d+", " $0 ")
    return spaced.str.replace_all(r"[\W_]+", " ")
