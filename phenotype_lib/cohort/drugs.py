"""Finds the drug events that a cohort's lists would miss."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from phenotype_lib.core.codes import SYSTEMS, expand, is_pattern, system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.criteria import CohortDefinition, Count, Criterion, counts_in
from phenotype_lib.dataset import Dataset
from phenotype_lib.vocabulary import Vocabulary
from phenotype_lib.vocabulary.layer import DRUG_SYSTEMS

Unmapped = dict[str, dict[str, str | None]]
"""For each list, the codes and names of the drugs that it misses."""


def _drug_lists(conditions: Iterable[tuple[str, Criterion]]) -> list[tuple[str, Count]]:
    return [
        (key, count)
        for key, condition in conditions
        for count in counts_in(condition)
        if any(system_of(entry) in DRUG_SYSTEMS for entry in count.codes)
    ]


def unstored_products(entries: Sequence[str], rolled_up: Mapping[str, Sequence[str]]) -> list[str]:
    """The listed drug products that ingest stored as ingredients, none of which is listed."""
    if any(map(is_pattern, entries)):
        products = list(expand(entries, rolled_up).codes)
    else:  # a model may have thousands of inputs, and `expand` sorts all products for each
        products = [code for code in entries if code in rolled_up]
    ingredients = {code for product in products for code in rolled_up[product]}
    listed = set(expand(entries, ingredients).codes if products else ())
    return [product for product in products if listed.isdisjoint(rolled_up[product])]


def require_stored_drugs(spec: CohortDefinition, dataset: Dataset) -> None:
    drugs = _drug_lists(spec.criteria.items())
    rolled_up = dataset.rolled_up() if drugs else {}
    for key, count in drugs:
        if products := unstored_products(count.codes, rolled_up):
            ingredients = sorted({code for product in products for code in rolled_up[product]})
            raise PhenoloopError(
                f"{key} lists {some(products)}, which the dataset {dataset.name!r} stores as "
                f"{some(ingredients)}. List the ingredients that you mean, or ingest with "
                "--keep-drug-codes."
            )


def unmapped_drugs(
    conditions: Iterable[tuple[str, Criterion]], dataset: Dataset, vocabulary: Vocabulary
) -> Unmapped:
    """For each list, the stored codes that it lacks and whose names say one of its drugs.

    They are drug codes that no map rolled up, and local codes, the commonest first, with names.
    """
    if not (lists := _drug_lists(conditions)):
        return {}
    rolled_up, system = dataset.rolled_up(), pl.col("system")
    ingredients = {code for each in rolled_up.values() for code in each}
    unrolled = (
        dataset.codes()
        .filter(
            system.is_in(list(DRUG_SYSTEMS)) | ~system.is_in(list(SYSTEMS)),
            ~pl.col("code").is_in(list(ingredients)),
        )
        .sort("patients", "code", descending=[True, False])["code"]
    )
    if unrolled.is_empty():
        return {}
    # A source's own name may say the drug where a release's does not, and the other way round.
    own = dataset.dictionary()
    listed = [code for _, count in lists for code in count.codes]
    named = vocabulary.lookup({*unrolled, *listed}).select("code", "name").drop_nulls()
    names = pl.concat([named, own]).with_columns(_words(pl.col("name")))
    texts = pl.concat([names, unrolled.to_frame().with_columns(name=_words(pl.col("code")))])
    shown = dict(named.iter_rows())
    found: Unmapped = {}
    for key, count in lists:
        drugs = names.filter(pl.col("code").is_in(_same_drugs(count.codes, rolled_up)))["name"]
        if terms := [name for name in drugs.unique() if re.search(r"[^\W\d]", name)]:
            alike = texts.filter(pl.col("name").str.contains_any(terms))["code"]
            alike = unrolled.filter(unrolled.is_in(alike.implode()))
            covered = set(expand(count.codes, set(alike)).codes)
            found.setdefault(key, {}).update({c: shown.get(c) for c in alike if c not in covered})
    return {key: missed for key, missed in found.items() if missed}


def _same_drugs(listed: Collection[str], rolled_up: Mapping[str, Sequence[str]]) -> list[str]:
    """The RxNorm codes of a list, and the products that hold nothing else."""
    drugs = {code for code in listed if system_of(code) == "RxNorm"}
    return [*drugs, *(code for code, parts in rolled_up.items() if drugs.issuperset(parts))]


def _words(text: pl.Expr) -> pl.Expr:
    """In lower case and between spaces, so that one contains another only as whole words."""
    spaced = text.str.to_lowercase().str.replace_all(r"\p{L}+|\d+", " $0 ")
    return spaced.str.replace_all(r"[\W_]+", " ")
