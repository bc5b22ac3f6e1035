"""The library's concepts and rules as conditions."""

from phenotype_lib.features.conditions import Age, Condition, Count, Group, Sex, within
from phenotype_lib.library.definitions import OPEN, Concept, Rule

Definition = Concept | Rule | Condition


def condition_of(definition: Definition) -> Condition:
    if isinstance(definition, Concept):
        return Count(definition.codes, unit=definition.unit, least=definition.threshold)
    if not isinstance(definition, Rule):
        return definition
    parts = list(map(condition_of, definition.all))
    if definition.any:
        parts.append(Group("any", tuple(map(condition_of, definition.any))))
    if definition.none:
        parts.append(Group("none", tuple(map(condition_of, definition.none))))
    if definition.age != OPEN:
        parts.append(Age(*definition.age))
    if definition.sex:
        parts.append(Sex(definition.sex))
    return within(Group("all", tuple(parts)), definition.days)
