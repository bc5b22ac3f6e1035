import hashlib
from datetime import date

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from phenotype_lib.dataset import stable_hash
from phenotype_lib.dataset.layout import EVENT_ORDER, EVENTS
from phenotype_lib.ingest import load_plan
from phenotype_lib.ingest.inputs import InputFile
from phenotype_lib.ingest.segments import complete, sort_events
from tests.support.events import make_dataset, stored_events

WORD = 2**64


def plain_hash(text, salt):
    def mix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % WORD
        x = (x ^ x >> 27) * 0x94D049BB133111EB % WORD
        return x ^ x >> 31

    data = text.encode()
    seed = int.from_bytes(hashlib.sha256(salt.encode()).digest()[:8], "little")
    state = mix((seed + len(data)) % WORD)
    for start in range(0, len(data) or 1, 8):
        state = mix(state ^ int.from_bytes(data[start : start + 8], "little"))
    return state


@given(st.lists(st.text(max_size=30)), st.sampled_from(["shard", "split"]))
def test_the_stable_hash_is_what_its_docstring_says(texts, salt):
    hashes = stable_hash(pl.Series(texts, dtype=pl.String), salt)
    assert hashes.tolist() == [plain_hash(text, salt) for text in texts]


@given(st.data(), st.sampled_from([3, 2**20, 2**32 - 1]))
def test_events_sort_alike_whether_or_not_they_fit_into_64_bits(data, largest):
    number = st.integers(0, largest)
    day = st.dates(date(1800, 1, 1), date(2399, 1, 1))
    rows = data.draw(st.lists(st.tuples(number, number, day, st.integers(1, 3), st.integers(0, 2))))
    events = complete(pl.DataFrame(rows, dict(list(EVENTS.items())[:5]), orient="row"))
    ordered = sort_events(events)
    assert ordered.select(EVENT_ORDER).equals(events.select(EVENT_ORDER).sort(EVENT_ORDER))
    assert sorted(ordered.rows()) == sorted(events.rows())


def test_a_file_that_holds_more_events_than_it_seems_gets_more_shards(workspace, monkeypatch):
    monkeypatch.setattr(load_plan, "SHARD_ROWS", 10)
    monkeypatch.setattr(load_plan, "MIN_SHARD_ROWS", 10)
    monkeypatch.setattr(InputFile, "estimated_rows", 1)
    dataset = make_dataset(workspace, pl.DataFrame({"patient_id": range(70), "code": "x:1"}))
    assert (dataset.shards, len(stored_events(dataset))) == (8, 70)


def test_periods_that_touch_are_joined_and_an_open_one_ends_with_the_data(workspace):
    periods = """
        patient_id | start      | end
        1          | 2019-01-01 | 2019-06-30
        1          | 2019-02-01 | 2019-03-01
        1          | 2019-07-01 | 2019-08-31
        1          | 2019-09-02 |
        2          | 2019-05-01 | 2019-04-01
    """
    events = "patient_id | date | code\n1 | 2020-01-01 | x:1"
    dataset = make_dataset(workspace, events, observation=periods)
    assert dataset.observation(0).drop("patient").rows() == [
        (date(2019, 1, 1), date(2019, 8, 31)),
        (date(2019, 9, 2), date(2020, 1, 1)),
    ]
    assert sum(dataset.manifest["load"]["incomplete_patients"].values()) == 1
