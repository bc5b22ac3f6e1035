"""Keeps in memory what previews have lately read of datasets."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import polars as pl

from phenotype_lib.authoring.code_search import CodeSearch, FoundCode
from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.cohort.records import ShardRecords
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.dataset import Dataset, open_dataset
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.needs import Needs
from phenotype_lib.vocabulary import Vocabulary, load_vocabulary
from phenotype_lib.workspace import Workspace

MAX_BYTES = 512 << 20
MAX_REVISIONS = 2


class Frames:
    """Past `limit` bytes, those that were used longest ago are dropped."""

    def __init__(self, limit: int) -> None:
        self.limit, self.size = limit, 0
        self._held: OrderedDict[Hashable, tuple[pl.DataFrame, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, read: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        with self._lock:
            if key in self._held:
                self._held.move_to_end(key)
                return self._held[key][0].clone()
        frame = read()
        size = int(frame.estimated_size()) + 4096  # an empty one is not free
        with self._lock:
            if key not in self._held and size <= self.limit:
                self._held[key] = frame.clone(), size
                self.size += size
            while self.size > self.limit:
                self.size -= self._held.popitem(last=False)[1][1]
        return frame


class RevisionReads:
    """One revision of a dataset, read through one vocabulary."""

    def __init__(self, dataset: Dataset, vocabulary: Vocabulary, frames: Frames) -> None:
        self.dataset, self.vocabulary, self._frames = dataset, vocabulary, frames
        self._searches: dict[Gate, CodeSearch] = {}
        self._lock = threading.Lock()

    @cached_property
    def code_ids(self) -> CodeIds:
        return CodeIds(self.dataset.code_names())

    def search(self, text: str, gate: Gate) -> list[FoundCode]:
        with self._lock:
            if gate not in self._searches:
                self._searches[gate] = CodeSearch(self.dataset, self.vocabulary, gate)
        return self._searches[gate].search(text)

    def records(self, shard: int, needs: Needs) -> ShardRecords:
        def kept(part: Hashable, read: Callable[[], pl.DataFrame]) -> pl.DataFrame:
            return self._frames.get((self.dataset.artefact.id, shard, part), read)

        return _KeptRecords(self.dataset, shard, needs, kept)


class RecentReads:
    """It serves one workspace. A revision never changes, so nothing here goes stale."""

    def __init__(self, limit: int = MAX_BYTES) -> None:
        self.frames = Frames(limit)
        self._revisions: OrderedDict[Hashable, RevisionReads] = OrderedDict()
        self._lock = threading.Lock()

    def latest(self, workspace: Workspace, name: str) -> RevisionReads:
        dataset = open_dataset(workspace, name)
        vocabulary = load_vocabulary(workspace, dataset)
        key = dataset.artefact.id, dataset.drug_maps, vocabulary.release
        with self._lock:
            known = self._revisions.pop(key, None) or RevisionReads(
                dataset, vocabulary, self.frames
            )
            self._revisions[key] = known
            while len(self._revisions) > MAX_REVISIONS:
                self._revisions.popitem(last=False)
        return known


Kept = Callable[[Hashable, Callable[[], pl.DataFrame]], pl.DataFrame]


class _KeptRecords(ShardRecords):
    def __init__(self, dataset: Dataset, shard: int, needs: Needs, kept: Kept) -> None:
        super().__init__(dataset, [], needs)
        self.people = kept("people", lambda: dataset.patients(shard))
        if dataset.has_observation:
            self.stated_periods = kept("periods", lambda: dataset.observation(shard))
        self.shards = [_KeptEvents(dataset, shard, kept)]


class _KeptEvents(ShardEvents):
    """It reads only the codes that are asked for, however many."""

    def __init__(self, dataset: Dataset, shard: int, kept: Kept) -> None:
        super().__init__(dataset, shard, None)
        self.kept = kept

    def scan(
        self, code_ids: Sequence[int] | None = None, columns: Sequence[str] = ()
    ) -> pl.LazyFrame:
        def read() -> pl.DataFrame:
            events = self.dataset.events(self.shard, code_ids, columns)
            return events.with_columns(pl.col(pl.String).cast(pl.Categorical)).collect().rechunk()

        ids = None if code_ids is None else pl.Series(code_ids, dtype=pl.UInt32).to_numpy()
        return self.kept((ids if ids is None else ids.tobytes(), *columns), read).lazy()

    def with_codes(self, code_ids: Sequence[int]) -> pl.DataFrame:
        return self.scan(code_ids).collect()

    def _once(self, read: Callable[[], pl.DataFrame], *part: Hashable) -> pl.DataFrame:
        return self.kept(part, read)
