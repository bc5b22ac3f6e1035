"""What a library entry means. Its hash covers this and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Countless
from phenotype_lib.criteria import (
    ALWAYS,
    CohortDefinition,
    Count,
    Criterion,
    Events,
    Group,
    from_json,
)
from phenotype_lib.criteria.trees import parts_of, walk

Concept, Rule = Count.of, Group.of
"""How Python programs write a concept or a rule."""


@dataclass(frozen=True)
class ModelDefinition:
    """All that scoring needs, as the JSON of `phenotype_lib.models`.

    It is hashed and published whole, so it holds no count, and nothing about one workspace.
    """

    kind: ClassVar[str] = "model"

    content: Countless

    def to_json(self) -> Countless:
        return {"kind": self.kind, "content": self.content}

    @property
    def hash(self) -> str:
        return content_hash(self.to_json())


Definition = Count | Group | CohortDefinition | ModelDefinition


def criteria_of(definition: Definition) -> list[Criterion]:
    """A concept or rule itself, or all that a cohort asks. A model keeps its own."""
    found: list[Criterion] = []

    def note(criterion: Criterion) -> Criterion:
        found.append(criterion)
        return criterion

    with_criteria(definition, note)
    return found


def with_criteria(definition: Definition, change: Callable[[Any], Any]) -> Definition:
    """The definition with a change to each of `criteria_of` it."""
    if not isinstance(definition, CohortDefinition):
        return definition if isinstance(definition, ModelDefinition) else change(definition)

    def matched(part: Any) -> Any:
        return replace(part, match=change(part.match)) if part and part.match else part

    def changed(events: tuple[Events, ...]) -> tuple[Events, ...]:
        return tuple(change(Count(each)).events for each in events)

    exit = definition.exit
    return replace(
        definition,
        index=matched(definition.index),
        include=tuple(map(change, definition.include)),
        exclude=tuple(map(change, definition.exclude)),
        exit=exit and replace(exit, exposure=changed(exit.exposure), censor=changed(exit.censor)),
        outcome=matched(definition.outcome),
    )


def codes_of(definition: Definition) -> tuple[str, ...]:
    if isinstance(definition, CohortDefinition):
        parts = tuple(criteria_of(definition))
        return Group(parts).codes if parts else ()
    return () if isinstance(definition, ModelDefinition) else definition.codes


def require_plain(concept: Count) -> None:
    """Sessions and exported code lists know a concept only by its codes and its threshold."""
    if (concept.days, concept.most) != (ALWAYS, None):
        raise PhenoloopError("A concept has no window and no maximum. Make it a part of a rule.")
    events = Events(concept.codes, concept.events.without)
    if concept.events != events or concept.windows or concept.same_visit or concept.same_period:
        raise PhenoloopError(
            "A concept has only codes and a threshold. To ask for values, a domain, visits or "
            "other events, make it a part of a rule."
        )


def parts_in(definition: Definition) -> list[Criterion]:
    return [part for criterion in criteria_of(definition) for part in walk(criterion)]


def part_names(definition: Definition) -> list[str]:
    """What an author calls the parts of a rule or a cohort. They are outside its hash."""
    return [part.name for part in parts_in(definition) if part.name]


def own_codes(definition: Definition) -> set[str]:
    """The codes that it lists itself, and not through a version that it pins."""

    def own(part: Criterion) -> set[str]:
        if part.label:
            return set()
        return set(part.codes if isinstance(part, Count) else ()).union(*map(own, parts_of(part)))

    return set().union(*map(own, criteria_of(definition)))


def definition_from_json(data: dict[str, Any]) -> Definition:
    if data["kind"] == ModelDefinition.kind:
        return ModelDefinition(data["content"])
    return from_json(data)
