"""Gives each field and parameter its meaning.

That is the docstring under the field; or else what the YAML files here say under the name of its
record or route; or else what they say under `any`. A record inherits meanings with its fields.
"""

import ast
import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args, get_type_hints

import yaml
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel
from typing_extensions import is_typeddict

from phenotype_services.web.errors import Problem


@cache
def listed() -> dict[str, dict[str, str]]:
    files = sorted(Path(__file__).parent.glob("*.yaml"))
    return {k: v for file in files for k, v in yaml.safe_load(file.read_text("utf-8")).items()}


def add_meanings(
    app: FastAPI, schemas: dict[str, dict[str, Any]], operations: Iterable[dict[str, Any]]
) -> None:
    for record in records(app):
        qualified = f"{record.__module__}.{record.__name__}".replace(".", "__")  # if names clash
        schema = schemas.get(qualified) or schemas.get(record.__name__, {})
        if schema.get("properties", {}).keys() == _fields(record).keys():
            meanings = _meanings(record)
            for name, field in schema.get("properties", {}).items():
                _describe(field, name, meanings)
    for operation in operations:
        for parameter in operation.get("parameters", ()):
            _describe(parameter, parameter["name"], listed().get(operation["operationId"], {}))
    for schema in schemas.values():
        for described in (schema, *schema.get("properties", {}).values()):
            if text := described.get("description"):
                described["description"] = _in_json_terms(text)


def _describe(field: dict[str, Any], name: str, meanings: dict[str, str]) -> None:
    if text := meanings.get(name) or field.get("description") or listed()["any"].get(name):
        field["description"] = text


def _in_json_terms(text: str) -> str:
    return re.sub(r"(^|\.\s)null\b", r"\1Null", re.sub(r"\bNone\b", "null", text))


def records(app: FastAPI) -> set[type]:
    """All that a route takes or answers, with those that they hold or extend."""
    found: set[type] = set()
    waiting: list[Any] = [Problem]
    for route in iter_route_contexts(app.routes):
        if route.methods and route.include_in_schema:
            waiting += get_type_hints(route.endpoint).values()
    while waiting:
        if not _is_record(shape := waiting.pop()):
            waiting += get_args(shape)
        elif shape not in found:
            found.add(shape)
            waiting += [*_fields(shape).values(), *_bases(shape)]
    return found


def _is_record(shape: Any) -> bool:
    if not isinstance(shape, type) or shape is BaseModel:
        return False
    return is_typeddict(shape) or is_dataclass(shape) or issubclass(shape, BaseModel)


def _bases(record: type) -> Iterator[type]:
    """A TypedDict's are not in `__bases__`."""
    return filter(_is_record, vars(record).get("__orig_bases__", record.__bases__))


def _fields(record: type) -> dict[str, Any]:
    if issubclass(record, BaseModel):
        return {name: field.annotation for name, field in record.model_fields.items()}
    return get_type_hints(record)


def _meanings(record: type) -> dict[str, str]:
    inherited = {k: v for base in _bases(record) for k, v in _meanings(base).items()}
    written = _docstrings(record.__module__).get(record.__name__, {})
    return inherited | listed().get(record.__name__, {}) | written


@cache
def _docstrings(module: str) -> dict[str, dict[str, str]]:
    """By class and field. Python keeps none of them, so they are read from the source."""
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {
        node.name: dict(_of_fields(node)) for node in tree.body if isinstance(node, ast.ClassDef)
    }


def _of_fields(record: ast.ClassDef) -> Iterator[tuple[str, str]]:
    for pair in pairwise(record.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield name, " ".join(text.split())
