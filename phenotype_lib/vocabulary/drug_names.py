"""From brand names and free-text orders to ingredients. A match is only ever a proposal."""

import bz2
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

import polars as pl

from phenotype_lib.vocabulary.bundled import bundled_layer
from phenotype_lib.vocabulary.package import (
    cached,
    own_table,
    package_folder,
    release_of,
    unpickled,
)

_WORD = r"[a-z][a-z0-9]*"
_MOST_WORDS = 4
_SHORTEST = 4  # shorter synonyms are laboratory shorthand, and collide with units and routes
# What a drug is dissolved in, or is a salt of, counts only in an order that names nothing else.
_DILUENTS = frozenset(
    {"sodium chloride", "dextrose", "water", "lactated ringers", "sodium phosphate"}
)
_SALTS = frozenset(
    "acetate calcium chloride citrate ferrous fumarate gluconate magnesium maleate phosphate "  # noqa: SIM905
    "human potassium sodium succinate sulfate tartrate tromethamine zinc".split()
)
_FORMS = _SALTS - {"human"} | frozenset(
    "besylate bromide hemisuccinate hydrochloride inhalation injection mesylate nasal "  # noqa: SIM905
    "ophthalmic oral otic patch rectal spray sublingual topical transdermal".split()
)
# Of the package's 20,000 substances, these sources list the common medicines. The short synonyms
# of the others are a laboratory's: CAPS is a buffer.
_DISTINCTIVE = 7
_MEDICINES = frozenset({"medline_plus_id", "nhs_url", "wikipedia_url"})


def ingredients_in(texts: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The generic names, in lower case and sorted, of each text that names a drug.

    >>> ingredients_in(["LASIX 40 MG in NaCl 0.9%", "walking frame"])
    {'LASIX 40 MG in NaCl 0.9%': ('furosemide',)}
    """
    words = {text: re.findall(_WORD, text.lower()) for text in texts}
    runs = {run for each in words.values() for at in range(len(each)) for run in _runs(each, at)}
    known = dict(drug_names().filter(pl.col("name").is_in(list(runs))).iter_rows())
    found = {text: _active(set(_named(each, known))) for text, each in words.items()}
    return {text: ingredients for text, ingredients in found.items() if ingredients}


@cache
def drug_names() -> pl.DataFrame:
    """Each generic or brand `name`, and its list of `ingredients`."""
    own = _own_names()
    generics = own.select(name=pl.col("ingredients").explode())
    generics = generics.with_columns(ingredients=pl.concat_list("name"))
    packaged = cached(release_of("drug-named-entity-recognition"), _packaged)
    return pl.concat([own, generics, packaged]).unique("name", keep="first", maintain_order=True)


def _runs(words: Sequence[str], start: int) -> Iterator[str]:
    """The longest first."""
    return (" ".join(words[start:end]) for end in range(start + _MOST_WORDS, start, -1))


def _named(words: Sequence[str], known: Mapping[str, list[str]]) -> Iterator[str]:
    at = 0
    while at < len(words):
        run = next(filter(known.__contains__, _runs(words, at)), "")
        yield from known.get(run, ())
        at += run.count(" ") + 1


def _active(found: set[str]) -> tuple[str, ...]:
    found = found - _SALTS - _DILUENTS or found - _SALTS or found
    general = {name.partition(" ")[0] for name in found if " " in name}  # insulin, insulin lispro
    return tuple(sorted(found - general))


def _packaged() -> pl.DataFrame:
    path = package_folder("drug_named_entity_recognition") / "drug_ner_dictionary.pkl.bz2"
    with bz2.open(path) as file:
        package = unpickled(file)
    facts = package["drug_canonical_to_data"]
    # The package's synonyms include everyday words, which would find a drug in any text.
    words = pl.col("name").str.to_lowercase().str.extract_all(_WORD).explode().unique()
    everyday = set(bundled_layer()["codes"].select(words).collect()["name"])
    names: dict[str, list[str]] = {}
    for variant, all_ in package["drug_variant_to_canonical"].items():
        sources = _MEDICINES if len(variant) < _DISTINCTIVE else _MEDICINES | {"drugbank_id"}
        generics = [each for each in all_ if not sources.isdisjoint(facts.get(each, ()))]
        if generics and re.fullmatch(rf"{_WORD}([ /-]{_WORD}){{0,3}}", variant):
            name = " ".join(re.findall(_WORD, variant))
            generic = variant if variant in generics else min(generics, key=len)
            parts = re.split(r",? and |, |/", re.sub(r"\s*\(.*?\)", "", generic))
            parts = [_without_form(part) for part in parts]
            if parts == [name] or (len(name) >= _SHORTEST and name not in everyday):
                names.setdefault(name, parts)
    # Another spelling of an ingredient leads on to the ingredient.
    spellings = names | dict(_own_names().iter_rows())
    ingredients = [
        sorted({final for part in parts for final in spellings.get(part, [part])})
        for parts in names.values()
    ]
    return pl.DataFrame({"name": list(names), "ingredients": ingredients})


def _without_form(name: str) -> str:
    """
    >>> _without_form("enoxaparin sodium"), _without_form("potassium chloride")
    ('enoxaparin', 'potassium chloride')
    """
    first, *rest = name.split(" ")
    return name if first in _SALTS else " ".join([first, *(w for w in rest if w not in _FORMS)])


def _own_names() -> pl.DataFrame:
    return own_table("drug_names").with_columns(pl.col("ingredients").str.split("+"))
