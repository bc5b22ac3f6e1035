"""What a load may be told, in Python, on the command line or in a pipeline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from phenotype_lib.core.codes import system_name
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import column_name, parse_day
from phenotype_lib.tables.dates import require_format
from phenotype_lib.tables.documents import Node
from phenotype_lib.tables.encoding import checked_encoding

COVERED = "covered"
CHANGED_FILES = ("correct", "add")
MAX_SHARDS = 4096
MAX_DROP = 0.25
Range = tuple[date, date]


@dataclass(frozen=True)
class Options:
    append: bool = False
    replace: bool = False
    """The snapshot is meant to replace the dataset, however much of it goes."""
    mapping: Path | None = None
    """A YAML file that describes the tables."""
    encoding: str | None = None
    """Of text files that are not UTF-8, UTF-16 or Windows-1252."""
    date_format: str | None = None
    data_start: date | None = None
    data_end: date | None = None
    max_rejected: float = 0.01
    """The share of a file's rows that may be unreadable."""
    rejects: Path | None = None
    """Where to list the rejected rows, even if the load fails."""
    keep_drug_codes: bool = False
    key: tuple[str, ...] = ()
    """Columns that identify a record. A later extract's rows replace those with their key."""
    replace_dates: str | None = None
    """`FROM..TO`, or `covered` for the first to the last date of each new extract."""
    replace_systems: tuple[str, ...] = ()
    changed_files: str | None = None
    """What a file is that was loaded before with other content: `correct` or `add`."""
    allow_repeats: bool = False
    """Events that another file has too did happen again."""
    delete: Path | None = None
    merge: Path | None = None
    reinstate: Path | None = None
    """A table of the ids whose deletion or merge this snapshot takes back."""
    max_drop: float | None = None
    """The share by which a code system's volume may fall."""
    shards: int | None = None

    def checked(self) -> "Options":
        """With text turned into dates and paths, or an error."""
        self._check_values()
        needs_append = ("replace_dates", "changed_files")
        if not self.append and (given := [name for name in needs_append if getattr(self, name)]):
            raise PhenoloopError(
                f"{flag(given[0])} changes the existing dataset, so it needs --append."
            )
        needs_snapshot = ("replace", "reinstate")
        if self.append and (given := [name for name in needs_snapshot if getattr(self, name)]):
            raise PhenoloopError(f"{flag(given[0])} goes with a whole export, without --append.")
        if self.replace_systems and not self.replace_dates:
            raise PhenoloopError("--replace-systems narrows --replace-dates. Give that too.")
        start, end = (
            parse_day(day, flag(name)) if (day := getattr(self, name)) else None
            for name in ("data_start", "data_end")
        )
        if start and end and start > end:
            raise PhenoloopError("--data-start is after --data-end. Swap them.")
        self.replaced_range()
        if self.date_format:
            require_format(self.date_format)
        return replace(
            self,
            encoding=self.encoding and checked_encoding(self.encoding),
            data_start=start,
            data_end=end,
            key=tuple(map(column_name, _listed(self.key))),
            replace_systems=tuple(map(system_name, _listed(self.replace_systems))),
            mapping=Path(self.mapping) if self.mapping else None,
            rejects=Path(self.rejects) if self.rejects else None,
            delete=Path(self.delete) if self.delete else None,
            merge=Path(self.merge) if self.merge else None,
            reinstate=Path(self.reinstate) if self.reinstate else None,
        )

    def _check_values(self) -> None:
        for name in ("max_rejected", "max_drop"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise PhenoloopError(f"{flag(name)} is a share from 0 to 1: write 0.05 for 5%.")
        if self.changed_files not in (None, *CHANGED_FILES):
            raise PhenoloopError(f"--changed-files must be {' or '.join(CHANGED_FILES)}.")
        if self.shards is not None and not 1 <= self.shards <= MAX_SHARDS:
            raise PhenoloopError(f"--shards must be from 1 to {MAX_SHARDS}.")

    def replaced_range(self) -> Range | None:
        if self.replace_dates in (None, COVERED):
            return None
        first, dots, last = str(self.replace_dates).partition("..")
        start = parse_day(first, "The start of --replace-dates") if dots and first else date.min
        end = parse_day(last, "The end of --replace-dates") if last else date.max
        if not dots or start > end:
            raise PhenoloopError(
                f"--replace-dates must be FROM..TO, such as 2024-01-01..2024-01-31, or {COVERED}."
            )
        return start, end


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _listed(names: str | tuple[str, ...]) -> tuple[str, ...]:
    joined = names if isinstance(names, str) else ",".join(names)
    return tuple(name.strip() for name in joined.split(",") if name.strip())


_READERS: dict[str, Callable[[Node], Any]] = {
    "append": Node.flag,
    "replace": Node.flag,
    "allow_repeats": Node.flag,
    "mapping": Node.path,
    "encoding": Node.text,
    "date_format": Node.text,
    "data_start": Node.day,
    "data_end": Node.day,
    "max_rejected": Node.number,
    "rejects": Node.path,
    "keep_drug_codes": Node.flag,
    "key": lambda node: tuple(node.texts()),
    "replace_dates": Node.text,
    "replace_systems": lambda node: tuple(node.texts()),
    "changed_files": lambda node: node.choice(CHANGED_FILES),
    "delete": Node.path,
    "merge": Node.path,
    "reinstate": Node.path,
    "max_drop": Node.number,
    "shards": Node.integer,
}
OPTION_KEYS = tuple(_READERS)


def options_from(entry: Node) -> dict[str, Any]:
    """The keyword arguments for `ingest` that an entry of a pipeline gives.

    Nobody watches a pipeline, so it also stops at an append too thin to move the dataset's end.
    """
    options = {key: read(entry[key]) for key, read in _READERS.items() if entry[key]}
    Options(**options).checked()
    return {"max_drop": MAX_DROP} | options
