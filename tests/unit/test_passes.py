"""Jobs that go over the shards together."""

import pytest

from phenotype_lib.core import passes
from phenotype_lib.core.errors import BusyError, PhenoloopError
from phenotype_lib.core.executor import SERIAL
from phenotype_lib.core.passes import Pass, once, together


class Jobs:
    """Each multiplies the three shards of a dataset, which hold 1, 2 and 3."""

    def __init__(self):
        self.reads, self.ended = [], []

    def job(self, factor, dataset=0, error=None):
        def step(shard):
            if error and shard == 1:
                raise error
            return factor * once("events", lambda: self.reads.append((dataset, shard)) or shard + 1)

        try:
            return sum((yield Pass(dataset, step, range(3), "Testing")))
        finally:
            self.ended.append(factor)


def test_each_shard_is_read_once_for_each_batch_of_jobs(monkeypatch):
    monkeypatch.setattr(passes, "MOST_TOGETHER", 3)
    jobs = Jobs()
    asked = {"a": jobs.job(1), "b": jobs.job(2, dataset=7), "c": jobs.job(3), "d": jobs.job(4)}
    assert together(asked, SERIAL) == {"a": 6, "b": 12, "c": 18, "d": 24}
    assert jobs.reads == [(dataset, shard) for dataset in (0, 7, 0) for shard in range(3)]


def test_a_mistake_ends_one_job_and_a_fault_ends_all():
    jobs, mistake = Jobs(), PhenoloopError("No index.")
    assert together({1: jobs.job(1, error=mistake), 2: jobs.job(2)}, SERIAL) == {1: mistake, 2: 12}
    with pytest.raises(BusyError):
        together({3: jobs.job(3), 4: jobs.job(4, error=BusyError())}, SERIAL)
    assert sorted(jobs.ended) == [1, 2, 3, 4]
