"""One line in `EVENT_COLUMNS` takes a further column from a file into the segments."""

from datetime import date

import pytest

from phenotype_lib.dataset.files import scan_events
from tests.support.events import Loader

FURTHER = ("end", "value", "unit")
ROWS = """
    patient_id | date       | code  | end        | value | unit
    bob        | 2020-02-02 | lab:b | 2020-02-09 | 7.5   | mg
    bob        | 2020-02-03 | lab:a |            |       |
    cat        | 2020-02-04 | lab:a | 2020-03-01 | -2    | NULL
"""


@pytest.fixture
def load(workspace, tmp_path):
    return Loader(workspace, tmp_path / "export")


def test_further_columns_outlast_an_append_a_merge_and_resharding(load):
    load("patient_id | date | code\nann | 2020-02-01 | lab:a")
    load(ROWS, "next.csv", append=True)
    load(merge=load.write("merges.csv", "patient_id,merged_into\nbob,ann\n"), shards=4)
    segments = [segment for n in range(4) for segment in load.dataset.shard(n).segments]
    stored = scan_events(load.workspace.store, segments, ["date", *FURTHER]).sort("date")
    assert stored.drop("date").collect().rows() == [
        (None, None, None),
        (date(2020, 2, 9), 7.5, "mg"),
        (None, None, None),
        (date(2020, 3, 1), -2.0, None),
    ]
