"""Appends, corrections, deletions and merges."""

from datetime import date, timedelta

import polars as pl
import pytest

from phenotype_lib.core.documents import parse
from phenotype_lib.ingest.pipeline_options import LoadOptions
from phenotype_lib.maintenance.cleanup import clean_up
from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.events import make_dataset

JANUARY = """
    claim | patient_id | date       | code
    1     | ann        | 2020-01-10 | dx:a
    2     | ann        | 2020-01-30 | dx:b
    2     | ann        | 2020-01-30 | rx:c
    3     | bob        | 2020-01-31 | dx:a
"""
OVERLAPPING = """
    claim | patient_id | date       | code
    2     | cat        | 2020-01-30 | dx:b
    4     | bob        | 2020-02-05 | dx:d
"""


def brief(load):
    return [f"{patient} {day[5:]} {code}" for patient, day, code, _ in load.events]


def daily(first, days, each, systems=("dx",)):
    rows = [
        (f"p{n}", str(date(2020, 1, 1) + timedelta(day)), f"{system}:a")
        for day in range(first, first + days)
        for n in range(each)
        for system in systems
    ]
    return pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row")


def test_an_append_adds_segments_and_touches_only_its_patients(load):
    load(JANUARY, shards=2)
    before = load.dataset
    report = load(OVERLAPPING, "next.csv", append=True)
    assert (report["events"], report["added_events"], report["changed_patients"]) == (6, 2, 2)
    segments = {s.path for n in range(2) for s in before.shard(n).segments}
    assert segments < set(load.dataset.manifest["paths"])
    load(OVERLAPPING, "next.csv", replace=True)


def test_a_row_key_replaces_all_rows_of_its_record_even_for_another_patient(load):
    load(JANUARY, key="claim", shards=4)
    assert load(OVERLAPPING, "next.csv", append=True)["replaced_events"] == 2
    assert brief(load) == ["ann 01-10 dx:a", "bob 01-31 dx:a", "bob 02-05 dx:d", "cat 01-30 dx:b"]


def test_a_row_key_of_the_events_own_columns_ignores_their_spelling(load):
    key = "patient_id,date,system,code"
    load("patient_id,date,system,code\n1,2020-01-13,ICD9CM,296.20\n", key=key)
    load("Patient ID;date;system;code\n1;13.01.2020;icd9cm;29620\n", "b.csv", append=True, key=key)
    assert brief(load) == ["1 01-13 ICD9CM:296.20"]


def test_a_count_of_zero_retracts_its_record(load):
    load(JANUARY, key="claim")
    load("claim,patient_id,date,system,code,count\n2,ann,2020-01-30,dx,b,0\n", "b.csv", append=True)
    assert brief(load) == ["ann 01-10 dx:a", "bob 01-31 dx:a"]


def test_a_row_key_must_be_the_datasets(load):
    load(JANUARY)
    assert "has no row key" in load.refused(OVERLAPPING, "next.csv", append=True, key="claim")
    load(JANUARY, key="claim")
    assert "no 'claim' column" in load.refused(daily(40, 1, 1), "next.csv", append=True)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"replace_dates": "2020-01-30..2020-02-29"}, []),
        ({"replace_dates": "2020-01-11.."}, []),
        ({"replace_dates": "covered"}, []),
        ({"replace_dates": "covered", "replace_systems": "dx"}, ["ann 01-30 rx:c"]),
    ],
)
def test_a_date_range_is_replaced_with_both_its_ends(load, options, kept):
    load(JANUARY)
    for _ in range(2):
        load(OVERLAPPING, "next.csv", append=True, **options)
        assert brief(load) == ["ann 01-10 dx:a", *kept, "bob 02-05 dx:d", "cat 01-30 dx:b"]


def test_rows_beyond_what_is_replaced_are_refused(load):
    load(JANUARY)
    more = {"name": "next.csv", "append": True}
    assert "outside" in load.refused(OVERLAPPING, replace_dates="2020-02-01..", **more)
    narrow = {"replace_dates": "covered", "replace_systems": "rx"}
    assert "has dx events" in load.refused(OVERLAPPING, **narrow, **more)


@pytest.mark.parametrize("first", [0, 6, 29], ids=["same days", "later start", "one day shared"])
def test_the_user_says_what_a_changed_file_is(load, first):
    load(daily(0, 30, 1))
    changed = daily(first, 30 - first, 1).with_columns(code=pl.lit("dx:z"))
    assert "--changed-files correct" in load.refused(changed, append=True)
    report = load(changed, append=True, changed_files="correct", max_drop=1)
    assert (report["events"], report["corrected_files"]) == (30 - first, ["events.csv"])
    assert "events.csv" in report["notes"][0]
    assert load(daily(0, 30, 1), append=True, changed_files="add")["events"] == 60 - first


def test_a_changed_file_that_shares_no_day_or_has_a_range_is_a_new_extract(load):
    load(daily(0, 30, 1))
    assert load(daily(30, 2, 1), append=True)["events"] == 32
    assert load(daily(3, 30, 1), append=True, replace_dates="covered")["events"] == 33


def test_several_overlapping_extracts_can_be_caught_up_at_once(load):
    load(daily(0, 30, 5), "0.csv")
    for night in (1, 2, 3):
        load.write(f"{night}.csv", daily(night, 30, 5))
    report = load.path(load.folder, append=True, replace_dates="covered")
    assert (report["events"], report["added_events"], report["replaced_events"]) == (165, 450, 435)


@pytest.mark.parametrize("options", [{"key": "claim"}, {"replace_dates": "covered"}])
def test_a_corrected_earlier_extract_does_not_undo_later_ones(load, options):
    load.write("1.csv", JANUARY)
    load.write("2.csv", OVERLAPPING)
    load.path(load.folder, append=True, **options)
    before = brief(load)
    load.write("1.csv", JANUARY.replace("1     | ann ", "9     | dan "))
    assert "--changed-files" in load.refused(load.folder, append=True, **options)
    load.path(load.folder, append=True, changed_files="correct", **options)
    assert brief(load) == [*before[1:], "dan 01-10 dx:a"]
    load.write("1.csv", JANUARY.replace("01-10", "01-09"))
    load.path(load.folder, append=True, changed_files="correct", **options)
    assert brief(load) == ["ann 01-09 dx:a", *before[1:]]


def test_a_snapshot_of_a_folder_reads_only_what_changed(load):
    load.write("1.csv", JANUARY)
    extra = load.write("2.csv", daily(20, 1, 1))
    load.path(load.folder)
    load.write("3.csv", OVERLAPPING)
    extra.unlink()
    report = load.path(load.folder)
    assert (report["events"], report["added_events"], report["patients"]) == (6, 2, 3)


def test_a_deleted_patient_stays_deleted(load):
    load(JANUARY)
    assert load(delete=load.write("gone.csv", "patient_id\nbob\n"))["removed_patients"] == 1
    assert (
        "not in the dataset" in load(delete=load.write("gone.csv", "patient_id\nBob\n"))["notes"][0]
    )
    report = load(OVERLAPPING, "next.csv", append=True)
    assert report["rejected_events"] == {"deleted patient": 1}
    assert set(load.column(0)) == {"ann", "cat"}


def test_deletions_and_merges_outlive_snapshots_until_they_are_taken_back(load):
    first = load(JANUARY)["hash"]
    gone = load.write("gone.csv", "patient_id\nbob\n")
    load(delete=gone, merge=load.write("merges.csv", "patient_id,merged_into\nann,eve\n"))
    assert load(JANUARY)["hash"] != first
    assert set(load.column(0)) == {"eve"}
    load(JANUARY, reinstate=gone)
    assert set(load.column(0)) == {"eve", "bob"}


def test_a_record_that_passes_to_a_deleted_patient_leaves_the_one_who_had_it(load):
    load(JANUARY, key="claim")
    load(delete=load.write("gone.csv", "patient_id\ncat\n"))
    load(OVERLAPPING, "next.csv", append=True)
    assert brief(load) == ["ann 01-10 dx:a", "bob 01-31 dx:a", "bob 02-05 dx:d"]


@pytest.mark.parametrize("key", ["patient_id,claim", "claim,patient_id", "claim,patient_id,code"])
@pytest.mark.parametrize("written", ["bob", "$ue"])
def test_a_row_key_follows_its_patient_through_a_merge(load, key, written):
    load(JANUARY, key=key)
    load(merge=load.write("merges.csv", "patient_id,merged_into\nbob,$ue\n"))
    load(
        f"claim | patient_id | date | code\n3 | {written} | 2020-02-01 | dx:a", "b.csv", append=True
    )
    assert [row for row in brief(load) if not row.startswith("ann")] == ["$ue 02-01 dx:a"]


def test_a_merged_patient_brings_events_attributes_and_periods(load):
    patients = """
        patient_id | birth_date | sex | death_date
        ann        | 1950-01-01 |     |
        bob        | 1940-01-01 | f   | 2020-03-01
    """
    periods = """
        patient_id | start      | end
        ann        | 2019-01-01 | 2019-12-31
        bob        | 2020-01-01 | 2020-03-01
    """
    merges = load.write("merges.csv", "patient_id,merged_into\nbob,ann\n")
    tables = {"patients": patients, "observation": periods, "shards": 1}
    at_once = make_dataset(load.workspace, JANUARY, name="at once", merge=merges, **tables)
    make_dataset(load.workspace, JANUARY, **tables)
    load(merge=merges)
    for dataset in (at_once, load.dataset):
        ann = ("ann", date(1950, 1, 1), "F", date(2020, 3, 1))
        assert dataset.patients(0).drop("patient").rows() == [ann]
        assert dataset.observation(0).drop("patient").rows() == [(date(2019, 1, 1), ann[3])]
    load(OVERLAPPING, "next.csv", append=True)
    assert load.column(0) == ["ann"] * 5 + ["cat"]
    back = load.write("back.csv", "patient_id,merged_into\nann,bob\n")
    assert "contradicts an earlier merge" in load.refused(merge=back)


def test_a_later_table_of_patients_brings_a_death(load):
    patients = "patient_id | sex | death_date\nann | F |\nbob | M | {}"
    before = make_dataset(load.workspace, JANUARY, patients=patients.format(""))
    after = make_dataset(
        load.workspace, JANUARY, patients=patients.format("2020-02-01"), append=True
    )
    assert before.patients(0)["death_date"].to_list() == [None, None]
    assert after.patients(0)["death_date"].to_list() == [None, date(2020, 2, 1)]


def test_stored_drugs_roll_up_when_a_map_arrives(load):
    drugs = "patient_id | date | code\nann | 2020-01-01 | NDC:00002143380"
    assert load(drugs)["systems"]["NDC"]["unmapped_events"] == 1
    mapping = load.write("drugs.csv", "ndc,rxcui\n00002143380,36437\n00002143380,4493\n")
    add_vocabulary(load.workspace, mapping)
    load(drugs, append=True)
    assert brief(load) == ["ann 01-01 RxNorm:36437", "ann 01-01 RxNorm:4493"]
    load(drugs, keep_drug_codes=True)
    assert brief(load) == ["ann 01-01 NDC:00002143380"]


BOTH = ("dx", "rx")
NIGHTLY = {"name": "night.csv", "append": True, "replace_dates": "covered"}


@pytest.mark.parametrize(
    ("rows", "options", "short"),
    [
        (daily(30, 1, 40, BOTH), NIGHTLY, "dx 40 for 60; rx 40 for 60"),
        (daily(30, 1, 40, BOTH), {"name": "night.csv", "append": True}, "dx 40 for 60"),
        (daily(30, 1, 80), NIGHTLY, "rx 0 for 60"),
        (daily(32, 1, 80, BOTH), NIGHTLY, "dx 80 for 180"),
        (daily(89, 1, 80, BOTH), NIGHTLY, "dx 80 for 3,600"),
        (daily(30, 1, 0), NIGHTLY, "dx 0 for 60"),
        (daily(28, 2, 50, BOTH), NIGHTLY, "those that it replaces: dx 100 for 160"),
        (daily(0, 20, 80, BOTH), {}, "snapshot before: dx 1,600 for 2,400"),
    ],
    ids=[
        "cut off",
        "by hand",
        "a system is missing",
        "nights are missing",
        "months are missing",
        "empty",
        "thinner",
        "snapshot",
    ],
)
def test_a_drop_in_volume_stops_the_load(load, rows, options, short):
    load(daily(0, 30, 80, BOTH))
    rows = rows.cast(pl.String)
    assert short in load.refused(rows, **options)
    load(rows, **options | {"max_drop": 1})


def test_a_thin_append_is_noted_by_hand_and_stops_a_pipeline(load):
    load(daily(0, 30, 80))
    end, thin = load.dataset.data_end, daily(30, 1, 2)
    scheduled = parse(LoadOptions, {"append": "true"}).options
    assert "dx 2 for 60" in load.refused(thin, "night.csv", **scheduled)
    report = load(thin, "night.csv", append=True)
    assert (report["added_events"], load.dataset.data_end) == (2, end)
    assert "far fewer dx events" in report["notes"][-1]


@pytest.mark.parametrize("options", [{}, {"append": True, "replace_dates": "2020-01-01.."}])
def test_a_small_dataset_is_not_replaced_by_one_row(load, options):
    load(daily(0, 4, 3))
    assert "dx 1 for 12" in load.refused(daily(0, 1, 1), "one.csv", **options)


def test_drugs_that_roll_up_anew_are_no_drop(load):
    drugs = daily(0, 30, 3).with_columns(code=pl.lit("NDC:00002143380"))
    load(drugs)
    add_vocabulary(load.workspace, load.write("drugs.csv", "ndc,rxcui\n00002143380,36437\n"))
    assert "NDC 3 for 90" in load.refused(drugs.head(3))
    assert load(drugs)["events_by_system"] == {"RxNorm": 90}


def test_a_misspelt_option_is_named(load):
    assert "no option 'apend'. Did you mean 'append'?" in load.refused(JANUARY, apend=True)


def test_a_code_that_only_a_deleted_patient_had_goes_with_them(load):
    def stored_codes():
        files = [f for f in load.workspace.store.files("dataset") if f.endswith("/codes.parquet")]
        return set(load.workspace.store.scan(files).collect()["code"].drop_nulls())

    drugs = "ndc,rxcui\n00002143380,36437\n00002143381,36437\n"
    add_vocabulary(load.workspace, load.write("drugs.csv", drugs))
    rows = f"""{JANUARY.rstrip()}
        4 | ann | 2020-01-10 | NDC:00002143380
        5 | bob | 2020-01-10 | NDC:00002143381"""
    load(rows)
    load(delete=load.write("gone.csv", "patient_id\nann\n"))
    for _ in ("the deletion", "a snapshot that still has their rows"):
        clean_up(load.workspace, user="dana")
        assert stored_codes() == {"dx:a", "NDC:00002143381"}
        load(rows)
    load(OVERLAPPING, "next.csv", append=True)
    assert load.column(2) == ["RxNorm:36437", "dx:a", "dx:d", "dx:b"]


def test_feeds_that_come_apart_are_judged_apart(load):
    for system in BOTH:
        load.write(f"{system}.csv", daily(0, 30, 80, [system]))
    load.path(load.folder)
    load(daily(30, 1, 70, ["dx"]), "dx-1.csv", append=True)
    [note] = load(daily(30, 1, 9, ["rx"]), "rx-1.csv", append=True)["notes"]
    assert "far fewer rx events" in note


@pytest.mark.parametrize(
    "rows",
    [
        daily(0, 1, 1),
        daily(31, 30, 60),
        daily(0, 30, 60).with_columns(patient_id="other " + pl.col("patient_id")),
    ],
    ids=["one row", "another month", "other patients"],
)
def test_a_snapshot_that_would_lose_much_stops_by_hand_as_in_a_pipeline(load, rows):
    load(daily(0, 30, 60))
    for options in ({}, parse(LoadOptions, {}).options):
        assert "--append to add to the dataset, or --replace" in load.refused(rows, **options)
    meant = parse(LoadOptions, {"replace": "true"}).options
    assert load(rows, **meant)["events"] == rows.height


@pytest.mark.parametrize("first", [0, 29], ids=["cumulative", "one day twice"])
@pytest.mark.parametrize("at_once", [False, True])
def test_an_extract_that_repeats_another_stops(load, first, at_once):
    earlier = load.write("1.csv", daily(0, 30, 60))
    if not at_once:
        load.path(earlier, shards=2)
    load.write("2.csv", daily(first, 35 - first, 60))
    repeated = (30 - first) * 60
    assert f"2.csv repeats {repeated:,} events" in load.refused(load.folder, append=True)
    assert load.path(load.folder, append=True, replace_dates="covered")["events"] == 35 * 60
    assert load.path(load.folder, allow_repeats=True)["events"] == 35 * 60 + repeated


def test_parts_of_one_export_and_late_rows_may_share_some_events(load):
    rows = pl.concat([daily(0, 30, 60), daily(0, 30, 20)]).sample(fraction=1, shuffle=True, seed=1)
    load.write("1.csv", rows.head(1200))
    load.write("2.csv", rows.tail(1200))
    assert load.path(load.folder)["events"] == 2400
    report = load(daily(29, 1, 100).tail(45), "late.csv", append=True)
    assert (report["events"], report["repeated_events"]) == (2445, 5)
    assert "--key or --replace-dates" in report["notes"][0]


def test_a_stray_date_does_not_widen_what_an_extract_replaces(load):
    load(daily(0, 60, 20))
    rows = pl.concat([daily(26, 1, 1), daily(30, 31, 20)])
    assert "days that it skips" in load.refused(rows, **NIGHTLY)


def test_counts_that_no_sum_could_hold_are_refused(load):
    rows = daily(0, 1500, 1).with_columns(count=1_000_000)
    load(rows)
    more = daily(1500, 600, 1).with_columns(count=1_000_000)
    assert "add up to more than 2,000,000,000" in load.refused(more, "more.csv", append=True)


def test_a_dataset_goes_back_without_its_deleted_patients(cli, load):
    load(JANUARY, shards=2)
    load(OVERLAPPING, "other.csv", replace=True)
    merges = load.write("merges.csv", "patient_id,merged_into\nann,eve\n")
    load(delete=load.write("gone.csv", "patient_id\nbob\n"), merge=merges)
    listed = cli.json("datasets hospital --revisions")["datasets"]
    assert [(each["revision"], each["events"]) for each in listed] == [(1, 4), (2, 2), (3, 1)]
    assert "can go back to: 1, 2" in cli.error("datasets hospital --revert 3")
    assert cli.json("datasets hospital --revert 1")["revision"] == 4
    cli.json("cleanup")
    assert brief(load) == ["eve 01-10 dx:a", "eve 01-30 dx:b", "eve 01-30 rx:c"]
    assert load(OVERLAPPING, "other.csv", append=True)["events"] == 4
