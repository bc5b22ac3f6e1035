"""What a library entry means. Its hash covers this and nothing else."""

from dataclasses import dataclass
from typing import ClassVar

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Countless
from phenotype_lib.criteria import ALWAYS, Count, Criterion, Group, from_json
from phenotype_lib.criteria.trees import walk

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


Definition = Count | Group | ModelDefinition


def require_plain(concept: Count) -> None:
    """Sessions and exported code lists know a concept only by its codes and its threshold."""
    if (concept.days, concept.most) != (ALWAYS, None):
        raise PhenoloopError("A concept has no window and no maximum. Make it a part of a rule.")


def part_names(definition: Definition) -> list[str]:
    """What a rule's author calls its parts. They are outside its hash."""
    parts = walk(definition) if isinstance(definition, Group) else ()
    return [part.name for part in parts if part.name]


def own_codes(part: Definition | Criterion) -> set[str]:
    """The codes that it lists itself, and not through a version that it pins."""
    if isinstance(part, Group) and not part.label:
        return set().union(*map(own_codes, part.parts))
    return set(part.codes) if isinstance(part, Count) and not part.label else set()


def definition_from_json(data: Countless) -> Definition:
    if data["kind"] == ModelDefinition.kind:
        return ModelDefinition(data["content"])
    return from_json(data)
