"""What is stored about a dataset's revision, and what is shown of it."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from phenotype_lib.core.records import Counted, Number


class SystemVolume(TypedDict):
    events: Counted
    unmapped_events: Counted
    """Drug events that have no ingredient."""


class SystemFigures(SystemVolume):
    codes: Number
    unknown_codes: Number
    unknown_events: Counted
    commonest_unknown: list[str]
    rejected_events: Counted


class LoadFigures(TypedDict):
    added_events: Counted
    replaced_events: Counted
    repeated_events: Counted
    outside_period_events: Counted
    changed_patients: Counted
    removed_patients: Counted
    rejected_events: dict[str, Counted]
    """By reason, as is `incomplete_patients`."""
    incomplete_patients: dict[str, Counted]
    corrected_files: list[str]
    notes: list[str]
    rejects_file: str | None


class Contents(TypedDict):
    patients: Counted
    events: Counted
    dated: bool
    data_start: str | None
    data_end: str | None
    systems: dict[str, SystemFigures]


class DatasetSummary(Contents):
    name: str
    revision: Number
    hash: str
    created_at: str


class LoadHistory(TypedDict):
    """What the next load needs to know of those before it."""

    next_file: Number
    fingerprint: str
    others: list[str]
    """For each recent load, a hash of its files other than those of events."""
    appended: bool
    plain_snapshot: str | None
    """The hash of the settings, if each file's events depend on that file alone."""
    vocabulary: str
    key: list[str]
    keep_drug_codes: bool
    standard_codes: NotRequired[bool]
    """With `keep_drug_codes`, the `codings.CodingView` of its matrices."""
    provides: NotRequired[list[str]]
    """The domains and details that its exports had a place for."""


class Manifest(Contents, LoadHistory):
    codes: str | None
    """The path of a small table, as are the next three. An empty one has none."""
    days: str | None
    names: str | None
    edits: str | None
    files: str | list[dict[str, Any]]
    """The path of the table of input files. Format 1 has its rows here."""
    snapshot: str
    """Revisions that share it number their patients and codes alike."""
    shards: list[dict[str, Any]]
    """Each a `layout.Shard`."""
    paths: list[str]
    declared: list[str]
    """Which of `data_start` and `data_end` the user gave."""
    feeds: dict[str, Number]
    """For each system, the append or the snapshot's file with which it last came."""
    load: LoadFigures
    emptied: NotRequired[bool]
