"""Drug classes, by the stems of generic names. The table is model-labelled."""

import re
from fnmatch import translate
from functools import cache

from phenotype_lib.vocabulary.package import own_table


def classes_of(ingredient: str) -> tuple[str, ...]:
    """
    >>> classes_of("atorvastatin"), classes_of("nystatin")
    (('Statins',), ())
    """
    return tuple(name for name, members in _classes().items() if members.match(ingredient.lower()))


@cache
def class_members() -> dict[str, list[str]]:
    """Each class's ingredients, with `*` for the rest of a name that has the class's stem."""
    return {name: members.split("|") for name, members in own_table("drug_classes").iter_rows()}


@cache
def _classes() -> dict[str, re.Pattern[str]]:
    return {
        name: re.compile("|".join(map(translate, members)))
        for name, members in class_members().items()
    }
