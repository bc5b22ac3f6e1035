"""What a pipeline's YAML file says."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from phenotype_lib.core.hashing import content_hash
from phenotype_lib.ingest.options import OPTION_KEYS, options_from
from phenotype_lib.tables.documents import Node, load_yaml

_KEYS = ("ingest", "cohort", "model", "concepts", "allow_missing", "out", "publish", "webhook")
_NEEDS = {"out": "cohort", "model": "out", "concepts": "out", "allow_missing": "out"}


@dataclass(frozen=True)
class Load:
    path: Path | None
    name: str
    format: str | None
    options: dict[str, Any]


@dataclass(frozen=True)
class Pipeline:
    file: Path
    loads: list[Load]
    cohort: Path | None
    model: str | None
    concepts: list[str]
    """Without a model. Empty for all approved concepts."""
    allow_missing: list[str]
    out: Path | None
    publish: Path | None
    webhook: str


def read_pipeline(path: str | os.PathLike[str], *, out: str | None = None) -> Pipeline:
    """`out` takes the place of the folder that the file names."""
    document = load_yaml(Path(path).resolve()).keys(optional=_KEYS)
    if not (document["ingest"] or document["cohort"] or document["publish"]):
        document.fail("names no step. Give it `ingest`, `cohort` or `publish`.")
    for key, needed in _NEEDS.items():
        if document[key] and not document[needed]:
            document[key].fail(f"needs the key {needed!r} too.")
    if document["model"] and document["concepts"]:
        document["concepts"].fail("cannot stand beside `model`, which brings its own concepts.")
    if out and not document["out"]:
        document.fail("has no `out`, so it scores nothing. Leave out --out.")
    loads = [_load(entry) for entry in document["ingest"].items()]
    return Pipeline(
        file=document.file,
        loads=loads,
        cohort=_path(document["cohort"]),
        model=document["model"].text("") or None,
        concepts=document["concepts"].texts(),
        allow_missing=document["allow_missing"].texts(),
        out=_folder(Node(out, document.file, "--out") if out else document["out"], loads),
        publish=_folder(document["publish"], loads),
        webhook=_webhook(document["webhook"]),
    )


def webhook_of(path: str) -> str:
    """Read by itself, so that a mistake elsewhere in the file can be told to it."""
    return _webhook(load_yaml(Path(path))["webhook"])


def _load(entry: Node) -> Load:
    only_edits = isinstance(entry.value, dict) and (entry["delete"] or entry["merge"])
    required, optional = (["name"], ["path"]) if only_edits else (["path", "name"], [])
    entry.keys(required=required, optional=[*optional, "format", *OPTION_KEYS])
    format = entry["format"].text("") or None
    return Load(_path(entry["path"]), entry["name"].text(), format, options_from(entry))


def _path(node: Node) -> Path | None:
    return node.path() if node else None


def _folder(node: Node, loads: list[Load]) -> Path | None:
    if not (folder := _path(node)):
        return None
    if folder.is_file():
        node.fail("is a file. Name a folder.")
    # A named format or a mapping picks its own files out of a folder.
    whole = [load.path for load in loads if not (load.format or load.options.get("mapping"))]
    if any(path and folder.is_relative_to(path) for path in whole):
        node.fail("lies in a folder that the next run would load. Put it elsewhere.")
    return folder


def _webhook(node: Node) -> str:
    if node and urlsplit(node.text()).scheme not in ("http", "https"):
        node.fail("must be a URL that starts with https:// or http://.")
    return node.text("")


def slug(file: str | os.PathLike[str]) -> str:
    """A name for a pipeline, of the few characters that Prefect takes, and unique to its path."""
    words = re.findall(r"[a-z0-9]+", Path(file).stem.lower())
    return "-".join([*words, content_hash(str(file))[:6]])
