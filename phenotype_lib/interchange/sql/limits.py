"""Refuses, by its key in YAML, whatever the query cannot say."""

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Age, Count, Criterion, Events, Group, Index, Sex
from phenotype_lib.criteria.nodes import UNITS
from phenotype_lib.engine.episodes import repeats

_ADVICE = "Run it with `phenoloop build`, or export it with --format yaml."


def require_sayable(node: Criterion) -> None:
    """It lists what can be said, so that a later field of a node is refused too."""
    plain: Criterion | None = None
    match node:
        case Count(least=least, most=most, unit=unit, days=days):
            events = Events(node.codes, node.events.without)
            plain = Count(events, least, most, unit if unit in UNITS else "days", days)
        case Age():
            plain = Age(node.least, node.most, node.by_year)
        case Sex():
            plain = Sex(node.sex)
        case Group():
            plain = Group(node.parts, node.least, node.most, node.days)
    if node != plain:
        from phenotype_lib.criteria.writer import document_of  # loads Pydantic

        said = document_of(plain) if plain else {}
        keys = [k for k, value in document_of(node).items() if k != "name" and value != said.get(k)]
        listed = ", ".join(f"`{key}`" for key in keys)
        raise PhenoloopError(f"SQL export cannot say {listed}. {_ADVICE}")


def require_one_episode(index: Index | None) -> None:
    if repeats(index):
        raise PhenoloopError(
            "SQL export gives one row for each patient, and this `index` allows several episodes. "
            "Use a cohort with `keep: first`, or score it with `phenoloop apply`."
        )
