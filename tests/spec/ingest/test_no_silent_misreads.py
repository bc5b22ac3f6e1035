"""Ways in which other tools have read a file wrongly without a word."""

import gzip
from datetime import UTC, datetime

import polars as pl
import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.tables import delimited
from phenotype_lib.vocabulary import load_vocabulary

HEADER = "patient_id,date,system,code\n"
PATIENT, DATE, CODE = range(3)


def coded(*codes):
    return HEADER + "".join(f"1,2020-01-01,{code.replace(':', ',')}\n" for code in codes)


def dated(*days):
    return HEADER + "".join(f'{n:03},"{day}",x,1\n' for n, day in enumerate(days))


@pytest.mark.parametrize("dots", [True, False])
def test_codes_with_the_same_digits_stay_apart(load, dots):
    codes = [
        "ICD9Proc:01.17", "ICD9Proc:11.7", "ICD9Proc:00.29", "ICD9CM:002.9",
        "ICD9CM:E880.1", "ICD10CM:E88.01", "ICD9CM:V09.0", "ICD10CM:V09.0",
    ]  # fmt: skip
    load(coded(*(code if dots else code.replace(".", "") for code in codes)))
    assert load.column(CODE) == sorted(codes)


@pytest.mark.parametrize(
    "code",
    [
        "ICD9CM:38.9", "ICD9CM:42", "ICD9Proc:1.17", "CPT4:100", "NDC:2143380", "NDC:1.23E+10",
        "SNOMED:1.23457E+14", "RxNorm:36437.0", "lab:1.23E+10",
    ],
)  # fmt: skip
def test_a_code_that_became_a_number_is_named_as_damaged(load, code):
    assert "damaged code" in load.refused(coded(code))


def test_in_a_file_that_lost_zeros_a_code_is_not_taken_for_another(load):
    # 389 is hearing loss, and also what is left of 0389, septicemia.
    report = load(coded("ICD9CM:42", "ICD9CM:88", "ICD9CM:389", "ICD9CM:4019"), max_rejected=1)
    assert load.column(CODE) == ["ICD9CM:401.9"]
    assert all(reason.startswith("damaged") for reason in report["rejected_events"])
    load(coded("ICD9CM:042", "ICD9CM:389"))
    assert load.column(CODE) == ["ICD9CM:042", "ICD9CM:389"]


def test_many_diagnoses_without_a_final_zero_show_that_it_was_lost(load):
    known = load_vocabulary(load.workspace).codes(["ICD9CM"])
    whole = [code for code in known if code.startswith("ICD9CM:29") and len(code) == 13]
    assert "lost zeros" in load.refused(coded(*(code.removesuffix("0") for code in whole)))
    assert load(coded(*whole, "ICD9CM:296.2"))["rejected"] == 0


def test_final_zeros_that_were_lost_are_named_though_no_code_has_two_decimals(load):
    def diagnoses(*codes):
        return coded(*(f"ICD9CM:{code}" for code in codes))

    assert "lost zeros" in load.refused(diagnoses(250, 296.2, 428, 401.9, 311))
    for unsure in ((296.2, 401.9), (250, 296, 428, 311)):
        assert "lost zeros" in load(diagnoses(*unsure), replace=True)["notes"][0]
    for sound in ((401.9, 311), (250, 296.2, 428.0, 401, 401.9), (250, 296.2, 428, "042")):
        assert not load(diagnoses(*sound), replace=True)["notes"]


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_excel])
def test_codes_in_a_column_of_numbers_are_not_trusted(load, write):
    rows = pl.DataFrame({"patient_id": 1, "system": "ICD9CM", "code": [389, 4019]})
    write(rows, path := load.folder / "events.xlsx")  # the content tells its kind
    assert "lost zeros" in load.refused(path)
    write(rows.cast(pl.String), path)
    assert load.path(path)["rejected"] == 0


def test_hyphenated_ndcs_are_padded_and_ten_bare_digits_are_ambiguous(load):
    load(coded("NDC:0002-1433-80", "NDC:12345-678-90", "NDC:12345-6789-0", "NDC:00002143380"))
    padded = ["NDC:00002143380", "NDC:00002143380", "NDC:12345067890", "NDC:12345678900"]
    assert load.column(CODE) == padded
    assert "ambiguous" in load.refused(coded("NDC:0002143380"))


def test_a_local_system_cannot_be_split_by_letter_case(load):
    load(coded("lab:a1c"))
    assert "both LAB and lab" in load.refused(coded("LAB:a1c"), "next.csv", append=True)


def test_ids_are_kept_exactly(load):
    ids = ["007", "7", "7.0", "9007199254740992", "9007199254740993", "NAN1", "a", "A", "é"]
    load(HEADER + "".join(f"{id},2020-01-01,x,1\n" for id in ids), shards=3)
    assert load.column(PATIENT) == sorted(ids)


def test_large_ids_survive_as_integers_and_are_refused_as_floats(load):
    rows = pl.DataFrame({"patient_id": [2**53 + 1, 2**53 + 2], "system": "x", "code": "1"})
    rows.write_parquet(path := load.folder / "events.parquet")
    load.path(path)
    assert load.column(PATIENT) == ["9007199254740993", "9007199254740994"]
    rows.cast({"patient_id": pl.Float64}).write_parquet(path)
    assert "damaged patient id" in load.refused(path)
    for damaged in ("9.0072E+15", "1001.0"):
        assert "damaged patient id" in load.refused(f"{HEADER}{damaged},2020-01-01,x,1\n")


def test_a_long_id_in_a_workbooks_number_cell_is_refused(load):
    rows = pl.DataFrame({"patient_id": [1234567890123456789], "system": "x", "code": "a"})
    rows.write_excel(path := load.folder / "events.xlsx")
    assert "damaged patient id" in load.refused(path)
    rows.cast(pl.String).write_excel(path)
    load.path(path)
    assert load.column(PATIENT) == ["1234567890123456789"]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [(["1.000", "1,200", "3"], [3, 1000, 1200]), (["1,000", "2,000"], [1, 2]), (["2.0"], [2])],
)
def test_the_column_of_counts_shows_what_three_final_digits_mean(load, counts, expected):
    load("patient_id;system;code;count\n" + "".join(f"1;x;1;{count}\n" for count in counts))
    assert load.column(3) == expected


def test_a_time_zone_never_moves_the_day(load):
    written = ["2020-03-01T23:30:00-08:00", "2020-03-01 00:10:00+13:00", "2020-03-01T23:59:59.9Z"]
    load(dated(*written))
    assert set(load.column(DATE)) == {"2020-03-01"}
    evening = pl.Series([datetime(2020, 3, 2, 4, tzinfo=UTC)]).dt.convert_time_zone("US/Pacific")
    rows = pl.DataFrame({"patient_id": "1", "date": evening, "system": "x", "code": "1"})
    rows.write_parquet(path := load.folder / "events.parquet")
    load.path(path, replace=True)
    assert load.column(DATE) == ["2020-03-01"]


def test_dates_that_could_be_either_way_ask_for_the_format(load):
    text = dated("01/02/2024", "03/02/2024")
    assert "day-first or month-first. Give the date format with --date-format" in load.refused(text)
    load(text, date_format="%d/%m/%Y")
    assert load.column(DATE) == ["2024-02-01", "2024-02-03"]
    load(text, date_format="%m/%d/%Y", replace=True)
    assert load.column(DATE) == ["2024-01-02", "2024-03-02"]
    assert "mix day-first and month-first" in load.refused(dated("13/02/2024", "02/14/2024"))


def test_the_whole_file_decides_the_order_of_day_and_month(load, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 30)
    load(dated("01/02/2024", "02/02/2024", "03/02/2024", "13/02/2024", "14/02/2024"))
    assert load.column(DATE) == [f"2024-02-{day:02}" for day in (1, 2, 3, 13, 14)]


def test_impossible_dates_are_rejected_and_counted(load):
    days = ["2020-02-29", "2021-02-29", "2020-13-01", "0000-00-00", "9999-12-31", "43831"]
    report = load(dated(*days), max_rejected=1)
    assert report["rejected_events"] == {"unreadable or impossible date": 5}
    assert load.column(DATE) == ["2020-02-29"]


@pytest.mark.parametrize("append", [False, True])
def test_the_same_file_counts_once_and_its_identical_rows_all_count(load, append):
    text = coded("ICD9CM:311", "ICD9CM:311")
    load(text)
    assert not load(text, append=append)["changed"]
    assert load(text, "copy.csv", append=append)["events"] == 2
    (load.folder / "events.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert load.path(load.folder, append=append)["events"] == 2


@pytest.mark.parametrize("append", [False, True])
def test_the_same_events_saved_in_another_way_do_not_count_twice(load, append):
    load(coded("ICD9CM:311", "ICD9CM:300.00"))
    resaved = coded("icd9cm:30000", "ICD9CM:311").replace(",", ";").replace("\n", "\r\n")
    (load.folder / "resaved.csv").write_text(resaved)
    with pytest.raises(PhenoloopError, match=r"resaved\.csv repeats 2 events"):
        load.path(load.folder, append=append)
    with pytest.raises(PhenoloopError, match="repeats 2 events"):
        load.path(load.folder, shards=2)
    assert load(coded("ICD9CM:311", "ICD9CM:300.02"), "alike.csv", append=True)["events"] == 4
    assert load(resaved, "resaved.csv", append=True, changed_files="add")["events"] == 6
