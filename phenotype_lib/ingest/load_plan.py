"""Works out what a load has to do before it reads a row."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Literal

import polars as pl

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import Executor
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.codings import CodingView
from phenotype_lib.dataset.drug_map import drug_maps_of
from phenotype_lib.dataset.files import read
from phenotype_lib.dataset.layout import EDITS
from phenotype_lib.dataset.records import LoadHistory
from phenotype_lib.ingest.inputs import Digests, Loaded, loaded_files, new_inputs
from phenotype_lib.ingest.option_checks import named_range
from phenotype_lib.ingest.options import MAX_SHARDS, Options
from phenotype_lib.sources.source import Source
from phenotype_lib.vocabulary import Vocabulary

# Raise it when the same files would give other events, so that no old snapshot is reused.
METHOD = 3
SHARD_ROWS = 4_000_000
# A shard may grow to this many times its size before the dataset is divided anew.
GROWTH = 2
# Even a small dataset gets a few shards, so that workers can share it.
MIN_SHARDS, MIN_SHARD_ROWS = 4, 250_000
_REMEMBERED_LOADS = 16
_NO_EFFECT = (
    "append",
    "mapping",
    "rejects",
    "max_drop",
    "shards",
    "delete",
    "merge",
    "changed_files",
    "replace",
    "allow_repeats",
    "reinstate",
)


class LoadPlan:
    def __init__(
        self,
        source: Source,
        previous: Dataset | None,
        options: Options,
        format: str | None,
        vocabulary: Vocabulary,
        executor: Executor,
        latest: Dataset | None = None,
    ) -> None:
        """`latest` is given where the load goes back to a `previous` that is not the latest."""
        self.source, self.previous, self.vocabulary = source, previous, vocabulary
        self.goes_back, self.latest = latest is not None, latest or previous
        self.remembered_edits = self.latest.edits() if self.latest else EDITS.to_frame()
        self.base = previous if options.append else None
        """The revision that the load builds on, if it does not start afresh."""
        self.options = options = _inherited(options, self.base)
        loaded = loaded_files(previous) if previous else []
        others = [*source.files, *filter(None, (options.delete, options.merge, options.reinstate))]
        self.digests = Digests([rows.path for rows in source.events], others, loaded, executor)
        settings = {k: str(v) for k, v in asdict(options).items() if k not in _NO_EFFECT}
        self.settings = content_hash([METHOD, format, settings, vocabulary.release])
        self.others = content_hash([[self.digests.of[path] for path in others], not options.merge])
        self.contents = [(self.digests.of[rows.path], rows.part) for rows in source.events]
        self.fingerprint = content_hash([self.settings, self.others, self.contents])
        if not options.append and self._only_gains_files(loaded):
            self.base = previous
        self.appends = bool(self.base and options.append)
        self.known = loaded if self.base else []
        self.first_file = self.base.manifest["next_file"] if self.base else 0
        self._drop(self._dropped())
        self.shards = self.shards_for(sum(input.estimated_rows for input in self.inputs))

    def _drop(self, files: frozenset[int]) -> None:
        self.dropped = files
        staying = [file for file in self.known if file.id not in files]
        self.inputs, self.repeats = new_inputs(self.source, self.digests, staying, self.first_file)

    def replay(self, corrected: Iterable[int]) -> bool:
        """Makes the load read its known files again, if it has any.

        Where extracts replace each other, a correction changes which rows of the others stand.
        """
        if replays := bool(self.present() - self.dropped):
            self._drop(self.present() | frozenset(corrected))
        return replays

    def present(self) -> frozenset[int]:
        """The known files that this source has too."""
        contents = set(self.contents)
        return frozenset(file.id for file in self.known if (file.digest, file.part) in contents)

    def table(self, name: Literal["days", "names", "edits"], schema: pl.Schema) -> pl.DataFrame:
        """One of the base's small tables."""
        return (
            read(self.base.store, self.base.manifest[name], schema)
            if self.base
            else schema.to_frame()
        )

    @property
    def keeps_integers(self) -> bool:
        return bool(self.base and self.base.shards == self.shards and not self.base.has_ingredients)

    @property
    def view(self) -> CodingView:
        """A dataset that has shown standard codes goes on doing so."""
        standard = self.source.standard_codes or bool(self.base and self.base.view.standard)
        return CodingView(
            drug_maps_of(self.vocabulary.added), standard, self.options.keep_drug_codes
        )

    @property
    def continues(self) -> bool:
        """Whether the new revision belongs to the snapshot of the latest one."""
        return self.keeps_integers and not self.goes_back

    def _only_gains_files(self, loaded: list[Loaded]) -> bool:
        """A snapshot of plain files that holds some of the last one's need read only the rest."""
        return bool(
            self.previous
            and self.previous.manifest["plain_snapshot"] == self.settings
            and self._is_plain_snapshot
            and not self._lists_rejects_anew
            and self.options.shards in (None, self.previous.shards)
            and not set(self.contents).isdisjoint((file.digest, file.part) for file in loaded)
        )

    @property
    def _lists_rejects_anew(self) -> bool:
        """A snapshot is read again, though unchanged, to list its rejected rows in a new place."""
        path = self.options.rejects
        listed = self.previous and self.previous.manifest["load"]["rejects_file"]
        return bool(path and not (path.exists() and str(path.absolute()) == listed))

    @property
    def _is_plain_snapshot(self) -> bool:
        """Whether each file's events depend on that file alone."""
        source, options = self.source, self.options
        others = source.files or any(t is not None for t in (source.patients, source.observation))
        combines = (
            options.append or options.key or options.delete or options.merge or options.reinstate
        )
        return source.separate_extracts and not (others or combines)

    def _dropped(self) -> frozenset[int]:
        """The stored files that a snapshot no longer has, or that a named range loads again."""
        if not self.options.append:
            return frozenset(file.id for file in self.known) - self.present()
        return self.present() if named_range(self.options) else frozenset()

    @property
    def changes_nothing(self) -> bool:
        if not self.previous or self.options.shards not in (None, self.previous.shards):
            return False
        stored = self.previous.manifest
        if stored["fingerprint"] == self.fingerprint:
            return self.options.append or not (stored["appended"] or self._lists_rejects_anew)
        options = self.options
        asks_more = options.data_start or options.data_end or named_range(options)
        return bool(
            options.append
            and not (self.inputs or asks_more)
            and (self.others in stored["others"] or self.others == content_hash([[], True]))
            and stored["vocabulary"] == self.vocabulary.release
        )

    def shards_for(self, rows: int) -> int:
        """The number of shards, if the load brings so many rows."""
        least = self.base.shards if self.base else 1
        if self.options.shards:
            if self.options.shards % least:
                raise PhenoloopError(f"--shards must be a multiple of the dataset's {least}.")
            return self.options.shards
        if self.base:
            rows += self.base.manifest["events"]
            if rows <= least * SHARD_ROWS * GROWTH:
                return least
        shards = least
        while shards * 2 <= MAX_SHARDS and rows > shards * (
            MIN_SHARD_ROWS if shards < MIN_SHARDS else SHARD_ROWS
        ):
            shards *= 2
        return shards

    @property
    def hash(self) -> str:
        appended_to = self.base.artefact.hash if self.base and self.appends else None
        edits = self.remembered_edits.write_csv()
        return content_hash([appended_to, self.fingerprint, self.options.changed_files, edits])

    def files(self, kept: list[Loaded], read: dict[int, Loaded]) -> list[Loaded]:
        """Those of the new revision."""
        now = self.digests.settled
        files = [
            file._replace(stamp=stamp)
            if (stamp := now.get((file.path, file.digest), file.stamp)) != file.stamp
            else file
            for file in kept
        ]
        return files + [read.get(input.file.id, input.file) for input in self.inputs]

    def history(self, *, has_kept: bool) -> LoadHistory:
        others = self.base.manifest["others"] if self.base else []
        provided = self.base.manifest.get("provides", ()) if self.base and has_kept else ()
        return {
            "next_file": self.first_file + len(self.inputs),
            "fingerprint": self.fingerprint,
            "others": [*others[-_REMEMBERED_LOADS:], self.others],
            "appended": self.appends,
            "plain_snapshot": self.settings if self._is_plain_snapshot else None,
            "vocabulary": self.vocabulary.release,
            "key": list(self.options.key),
            "keep_drug_codes": self.options.keep_drug_codes,
            "standard_codes": self.view.standard,
            "provides": sorted({*self.source.provides, *provided}),
        }


def _inherited(options: Options, base: Dataset | None) -> Options:
    """A dataset keeps the row key and the drug codes with which it began."""
    if not base:
        return options
    key, keeps = tuple(base.manifest["key"]), base.manifest["keep_drug_codes"]
    if options.key and options.key != key:
        has = f"the row key {','.join(key)}" if key else "no row key"
        raise PhenoloopError(
            f"The dataset {base.name!r} has {has}, so its rows cannot be matched by "
            f"{','.join(options.key)}. Ingest it afresh with that --key, or use --replace-dates."
        )
    return replace(options, key=key, keep_drug_codes=keeps or options.keep_drug_codes)
