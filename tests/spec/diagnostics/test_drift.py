"""A clinic sees 60 patients every month from 2013 to 2016, and 30 of them for anxiety."""

import polars as pl
import pytest

from phenotype_lib.vocabulary.releases import add_vocabulary
from tests.support.events import make_dataset
from tests.support.library import released

MONTHS = [f"{year}-{month:02}-15" for year in range(2013, 2017) for month in range(1, 13)]
ANXIETY = ["ICD9CM:300.00", "ICD9CM:300.02"]


def clinic(recode=None, since="2015-10-01", until="2017"):
    rows = []
    for day in (month for month in MONTHS if month < until):
        for patient in range(60):
            code = ANXIETY[patient % 2] if patient < 30 else "ICD9CM:401.9"
            code = (recode or {}).get(code, code) if day >= since else code
            rows += [(f"p{patient}", day, each) for each in (code, "CPT4:99213") if each]
    return pl.DataFrame(rows, schema=["patient_id", "date", "code"], orient="row")


def drift(cli, options=""):
    [found] = cli.json(f"library drift anxiety {options}")["definitions"]
    return found


def listed(found, key):
    return [each["code"] for each in found[key]]


def prevalences(found):
    return [side["prevalence"] for side in found["prevalence"].values()]


def test_steady_data_shows_no_drift(cli, workspace):
    make_dataset(workspace, clinic())
    released(workspace, "anxiety", ANXIETY)
    found = drift(cli)
    assert (found["stale"], found["died_out"], found["new_codes"]) == (False, [], [])
    assert prevalences(found) == [0.5, 0.5]
    assert "shows no drift" in cli.run("library drift").stdout


@pytest.mark.parametrize("how", ["revision", "against", "since"])
def test_the_move_to_icd_10_is_found_and_its_codes_are_offered(cli, workspace, how):
    make_dataset(workspace, clinic(until="2015"))
    released(workspace, "anxiety", ANXIETY)
    moved = {"ICD9CM:300.02": "ICD10CM:F41.1", "ICD9CM:401.9": "ICD10CM:I10"}
    make_dataset(workspace, clinic(moved), name="hospital" if how == "revision" else "new")
    options = {
        "against": "--dataset new --against hospital",
        "since": "--dataset new --since 2015-01-01",
    }
    found = drift(cli, options.get(how, ""))
    assert listed(found, "died_out") == ["ICD9CM:300.02"]
    assert listed(found, "new_codes") == ["ICD10CM:F41.1"]
    assert prevalences(found) == [0.5, 0.25] and found["stale"]


def test_data_that_has_hardly_grown_is_compared_whole(cli, workspace):
    make_dataset(workspace, clinic(until="2016-12"))
    released(workspace, "anxiety", ANXIETY)
    make_dataset(workspace, clinic({ANXIETY[1]: "ICD9CM:300.09"}, since="2013"))
    found = drift(cli)
    assert found["periods"]["after"]["from"] == MONTHS[0]
    assert (listed(found, "died_out"), listed(found, "new_codes")) == (
        ANXIETY[1:],
        ["ICD9CM:300.09"],
    )


def test_a_new_code_is_offered_by_likeness_or_pattern_unless_it_was_rejected(cli, workspace):
    make_dataset(workspace, clinic(until="2016"))
    released(workspace, "anxiety", [*ANXIETY, "local:anx*"])
    moved = {ANXIETY[0]: "ICD9CM:300.09", ANXIETY[1]: "local:anx2", "ICD9CM:401.9": "ICD9CM:724.2"}
    make_dataset(workspace, clinic(moved, since="2016"))
    found = drift(cli)
    assert listed(found, "new_codes") == ["local:anx2", "ICD9CM:300.09"]
    assert found["findings"][0::2] == ["2 codes died out.", "Its prevalence fell."]
    cli.json("library edit anxiety --reject ICD9CM:300.09 --reason 'too vague'")
    cli.json("library approve anxiety")
    assert "ICD9CM:300.09" not in listed(drift(cli), "new_codes")


def test_a_newer_vocabulary_alone_can_make_it_stale(cli, workspace, tmp_path):
    make_dataset(workspace, "patient_id | code \n a | ICD10CM:F41.1")
    released(workspace, "anxiety", ["ICD10CM:F41*"])
    assert (drift(cli)["stale"], drift(cli)["prevalence"]) == (False, None)
    (tmp_path / "new.csv").write_text("code,name\nICD10CM:F41.7,Anxiety of a new kind\n")
    add_vocabulary(workspace, tmp_path / "new.csv", name="update", user="ann")
    found = drift(cli)
    assert found["stale"] and listed(found, "new_codes") == ["ICD10CM:F41.7"]
    assert "dated events" in cli.error("library drift --since 2020-01-01")


def test_a_rare_code_may_be_absent_by_chance_and_a_rare_local_one_is_not_shown_gated(
    cli, workspace
):
    rare = [("p0", "2013-01-15", "ICD9CM:300.01"), ("p0", "2016-12-15", "local:anx of Ms Roe")]
    make_dataset(
        workspace,
        clinic(until="2016").vstack(pl.DataFrame(rare[:1], clinic().schema, orient="row")),
    )
    released(workspace, "anxiety", [*ANXIETY, "ICD9CM:300.01", "local:anx*"])
    make_dataset(workspace, clinic().vstack(pl.DataFrame(rare, clinic().schema, orient="row")))
    found = drift(cli)
    assert [each["beyond_chance"] for each in found["died_out"]] == [False]
    assert listed(found, "new_codes") == [rare[1][2]]
    gated = drift(cli, "--gated")
    assert (gated["died_out"][0]["patients"], gated["new_codes"]) == (None, [])


def test_a_local_code_of_the_older_data_alone_is_not_shown_gated(cli, workspace, tmp_path):
    make_dataset(workspace, clinic())
    released(workspace, "anxiety", [*ANXIETY, "local:anx*"])
    rare = pl.DataFrame(
        [("p0", "2013-01-15", "local:anx of Ms Roe")], clinic().schema, orient="row"
    )
    make_dataset(workspace, clinic().vstack(rare))
    (tmp_path / "new.csv").write_text("code,name\nlocal:anx2,Anxiety clinic\n")
    add_vocabulary(workspace, tmp_path / "new.csv", name="update", user="ann")
    since = "--since 2015-01-01"
    assert set(listed(drift(cli, since), "new_codes")) == {"local:anx2", rare["code"][0]}
    assert listed(drift(cli, f"{since} --gated"), "new_codes") == ["local:anx2"]
