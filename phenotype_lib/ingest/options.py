"""The options of a load, for Python, the command line and pipelines. It imports nothing heavy."""

from dataclasses import dataclass, fields
from datetime import date
from pathlib import Path
from types import NoneType
from typing import Annotated, Literal, NamedTuple, get_args, get_origin

COVERED = "covered"
MAX_SHARDS = 4096
MAX_DROP = 0.25


class Help(NamedTuple):
    text: str
    metavar: str | None = None


@dataclass(frozen=True)
class Options:
    """A field's type says how the command and a pipeline's file spell its value."""

    mapping: Annotated[Path | None, Help("A YAML file that describes the tables in PATH.")] = None
    append: Annotated[bool, Help("Add to the dataset instead of replacing it.")] = False
    replace: Annotated[bool, Help("Replace the dataset even if much of it would go.")] = False
    encoding: Annotated[
        str | None,
        Help("Of files that are not UTF-8, UTF-16 or Windows-1252, such as cp1250.", "NAME"),
    ] = None
    date_format: Annotated[str | None, Help("For ambiguous dates, such as %d/%m/%Y.", "FORMAT")] = (
        None
    )
    data_start: Annotated[date | None, Help("The first day that the data covers.", "DATE")] = None
    data_end: Annotated[date | None, Help("The last day that the data covers.", "DATE")] = None
    max_rejected: Annotated[
        float, Help("The share of a file's rows that may be unreadable.", "SHARE")
    ] = 0.01
    rejects: Annotated[Path | None, Help("List rejected rows here, even if the load fails.")] = None
    keep_drug_codes: Annotated[bool, Help("Show drugs by their own codes in matrices.")] = False
    key: Annotated[
        tuple[str, ...], Help("A row key: later rows replace those with theirs.", "COLUMNS")
    ] = ()
    replace_dates: Annotated[
        str | None,
        Help(
            "Replace the events of these dates, or of those that each new file covers.",
            "FROM..TO|covered",
        ),
    ] = None
    replace_systems: Annotated[
        tuple[str, ...], Help("Replace only these code systems.", "SYSTEMS")
    ] = ()
    changed_files: Annotated[
        Literal["correct", "add"] | None,
        Help("Whether a file that has changed since it was loaded replaces its rows or adds more."),
    ] = None
    allow_repeats: Annotated[bool, Help("Store events that another file has too.")] = False
    delete: Annotated[Path | None, Help("A table of patient_id to delete.")] = None
    merge: Annotated[Path | None, Help("A table of patient_id, merged_into.")] = None
    reinstate: Annotated[
        Path | None, Help("A table of patient_id whose deletion or merge this snapshot takes back.")
    ] = None
    max_drop: Annotated[
        float | None,
        Help(
            f"The share by which a system's volume may fall (default {MAX_DROP}; 1 allows any).",
            "SHARE",
        ),
    ] = None
    shards: Annotated[int | None, Help("Default: one for about 4 million events.")] = None


class Option(NamedTuple):
    kind: type
    choices: tuple[str, ...]
    help: Help


def _option(hint: object) -> Option:
    kind, help = get_args(hint)
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        return Option(str, get_args(kind), help)
    return Option(get_origin(kind) or kind, (), help)


OPTIONS = {field.name: _option(field.type) for field in fields(Options)}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
