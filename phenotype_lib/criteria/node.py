"""What every node has: its JSON, and a hash of its meaning."""

import datetime
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self, get_args

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import content_hash

_KINDS: dict[str, type["Node"]] = {}
_WORDS = ("label", "name")
_SETS = ("all", "any", "none", "where", "having", "windows")
_KEYED: dict[str, Any] = {"kind": "rule", "days": [None, None], "age": [None, None], "sex": None}
_KEYED |= {"all": [], "any": [], "none": []}


@dataclass(frozen=True)
class Node:
    """A field at its default stays out of the JSON, so a new field changes no earlier hash."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        _KINDS[cls.kind] = cls

    def to_json(self) -> dict[str, Any]:
        values = ((field, getattr(self, field.name)) for field in fields(self))
        given = {field.name: _encoded(value) for field, value in values if value != field.default}
        return {"kind": self.kind} | given

    @classmethod
    def from_fields(cls, data: dict[str, Any]) -> Self:
        known = {field.name: field for field in fields(cls)}
        return cls(**{name: _decoded(value, known[name]) for name, value in data.items()})

    @property
    def hash(self) -> str:
        """Labels and names do not enter it, nor does the order of a group's parts."""
        return content_hash(_meaning(self.to_json()))


def from_json(data: dict[str, Any]) -> Any:
    try:
        return _KINDS[data["kind"]].from_fields({k: v for k, v in data.items() if k != "kind"})
    except (AttributeError, KeyError, TypeError, ValueError):
        raise PhenoloopError(
            "This definition is damaged, or a newer Phenoloop made it. Upgrade this one."
        ) from None


def require(holds: object, problem: str) -> None:
    if not holds:
        raise PhenoloopError(problem)


def _encoded(value: Any) -> Any:
    match value:
        case Node():
            return value.to_json()
        case tuple():
            return list(map(_encoded, value))
        case datetime.date():
            return value.isoformat()
        case Path():
            return value.name  # a folder is no part of a definition
    return value


def _decoded(value: Any, field: Field[Any]) -> Any:
    match value:
        case dict():
            return from_json(value)
        case list():
            return tuple(_decoded(item, field) for item in value)
        case str() if datetime.date in get_args(field.type):
            return datetime.date.fromisoformat(value)
        case str() if field.type is Path:
            return Path(value)
    return value


def _keyed(node: dict[str, Any]) -> dict[str, Any]:
    """An age, a sex, or any or none of some parts means what a rule with just that key does."""
    ends = [node.get("least"), node.get("most")]
    if node.get("kind") == "age" and not node.get("by_year"):
        return _KEYED | {"age": ends}
    if node.get("kind") == "sex":
        return _KEYED | {"sex": node["sex"]}
    if "parts" in node and ends in ([1, None], [0, 0]):
        days = node.get("days", _KEYED["days"])
        return _KEYED | {"any" if ends[0] else "none": node["parts"], "days": days}
    return node


def _meaning(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        said = _keyed(value).items()
        return {key: _meaning(item, key) for key, item in said if key not in _WORDS}
    if key == "parts":
        return sorted(content_hash(_meaning(part)) for part in value)
    if key in _SETS:
        return sorted({content_hash(_meaning(part)) for part in value})
    return list(map(_meaning, value)) if isinstance(value, list) else value
