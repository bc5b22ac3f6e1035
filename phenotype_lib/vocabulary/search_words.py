"""What else a typed word may stand for: an abbreviation's meanings, a drug's other names."""

import re
from functools import cache

import polars as pl

from phenotype_lib.vocabulary.drug_classes import class_members
from phenotype_lib.vocabulary.drug_names import drug_names, ingredients_in
from phenotype_lib.vocabulary.package import own_table

EDGE = r"(?-u:\b)"
_SHORTEST_DRUG = 4

Wording = tuple[str, ...]
"""Regular expressions that a name must all match."""


@cache
def abbreviations() -> dict[str, list[str]]:
    """Each one's meanings, as the beginnings of their words. The table is model-labelled."""
    return {short: long.split("|") for short, long in own_table("abbreviations").iter_rows()}


def meanings(text: str) -> list[Wording]:
    """Of an abbreviation, or of the name of a drug class."""
    found: list[Wording] = []
    for meaning in abbreviations().get(text, [text]):
        if members := _classes().get(meaning.removesuffix("s")):
            found.append((members,))
        elif meaning != text:
            words = meaning.split()
            found.append(tuple(EDGE + word + EDGE * (len(word) < 3) for word in words))
    return found


def other_drug_names(word: str) -> list[Wording]:
    """The word's ingredients, and the brands that have just those."""
    if len(word) < _SHORTEST_DRUG or not (ingredients := ingredients_in([word]).get(word)):
        return []
    same = pl.col("ingredients").list.sort().list.join("+") == "+".join(ingredients)
    brands = drug_names().filter(same, pl.col("name").str.contains(r"^[a-z]{5,}$"))["name"]
    generic = tuple(EDGE + pl.escape_regex(name) for name in ingredients)
    return [generic, (f"{EDGE}(?:{'|'.join([word, *brands])}){EDGE}",)]


@cache
def _classes() -> dict[str, str]:
    """A regular expression for the members of each class, by its name in the singular."""
    return {
        " ".join(re.findall(r"\w+", name.lower())).removesuffix("s"): (
            f"{EDGE}(?:{'|'.join(members)}){EDGE}".replace("*", "[a-z]*").replace("[!", "[^")
        )
        for name, members in class_members().items()
    }
