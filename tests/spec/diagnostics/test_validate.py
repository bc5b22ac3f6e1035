import json
import stat

import polars as pl
import pytest

from phenotype_lib import Phenoloop, library
from phenotype_lib.cohort.split import split_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics.validation_results import tables_of
from phenotype_lib.workspace import Workspace, audit
from tests.conftest import Command
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted
from tests.support.validation import CODE, CODED, DRUG, LABELS, TREATED, diabetes_ward, ids

TRAINING, HELD_OUT = (
    {int(each) for each in LABELS["patient_id"].filter(split_of(LABELS["patient_id"]) == part)}
    for part in ("train", "test")
)


@pytest.fixture
def loop(workspace):
    return Phenoloop(diabetes_ward(workspace).root)


@pytest.fixture
def saved(tmp_path):
    def write(labels=LABELS, **options):
        labels.write_csv(tmp_path / "truth.csv", **options)
        return tmp_path / "truth.csv"

    return write


def cells(table):
    keys = "true_positives", "false_positives", "false_negatives", "true_negatives"
    return [table[key] for key in keys]


def test_the_tables_are_of_the_files_patients(cli, loop, saved):
    found = cli.json("library validate diabetes --reference", saved())
    [each] = found["definitions"]
    assert cells(each) == [70, 3, 50, 177]
    estimates = [found[key]["estimate"] for key in ("sensitivity", "specificity", "ppv", "npv")]
    assert estimates == pytest.approx([70 / 120, 177 / 180, 70 / 73, 177 / 227])
    women, men = [35, 2, 25, 88], [35, 1, 25, 89]
    groups = {group["group"]: cells(group) for group in each["groups"]}
    assert groups == {"35 to 49": women, "65 to 79": men, "female": women, "male": men}
    parts = range(70), range(120, 123), range(70, 120), range(123, 300)
    assert cells(each["held_out"]) == [len(HELD_OUT.intersection(part)) for part in parts]

    words = LABELS.select(person_id="patient_id", dm=pl.Series(["Yes"] * 120 + ["no"] * 180))
    path = saved(pl.concat([words, words]).reverse(), separator=";", include_bom=True)
    assert cli.json("library validate diabetes --column dm --reference", path) == found


def test_no_events_is_not_found_and_a_blank_is_left_out(cli, loop, saved, tmp_path):
    (tmp_path / "rule.yaml").write_text(f"name: untreated\nnone: [{{codes: [{DRUG}]}}]")
    loop.import_concepts(tmp_path / "rule.yaml")
    more = pl.DataFrame({"patient_id": ["A", "B", "00305"], "label": [1, 0, None]})
    path = saved(pl.concat([LABELS, more]))
    make_cohort(loop.workspace)
    for where in ("--dataset hospital", "--cohort psych"):
        found = cli.json(f"library validate untreated {where} --reference", path)
        assert cells(found["definitions"][0]) == [40, 160, 81, 21]
        assert "1 patient with a blank" in found["notes"][0]
        assert "2 patients whose id is unknown" in found["notes"][1]


@pytest.mark.filterwarnings("ignore:Left out|Counted as")
@pytest.mark.parametrize("more", [{}, {"exclude": [{"codes": ["LAB:none"]}]}])
def test_an_id_without_records_counts_where_the_cohort_lists_it(loop, more):
    listed, labels = (
        pl.concat([LABELS, pl.DataFrame({"patient_id": list(extra), "label": 1}, LABELS.schema)])
        for extra in ("AB", "ABC")
    )
    loop.build({"name": "listed", "dataset": "hospital", "outcome": {"table": listed}} | more)
    found = loop.validate("diabetes", reference=labels, cohort="listed")
    assert cells(found["definitions"][0]) == [70, 3, 52, 177]
    assert found["notes"][0] == "Left out 1 patient outside the cohort."


def test_a_cohort_limits_the_patients_and_the_events(cli, loop, saved):
    make_cohort(
        loop.workspace, index={"first": [DRUG]}, prior_observation=0, features={"days": [-30, 0]}
    )
    found = cli.json("library validate diabetes --cohort psych --reference", saved())
    assert cells(found["definitions"][0]) == [30, 3, 50, 17]
    assert found["notes"] == ["Left out 200 patients outside the cohort."]
    make_cohort(
        loop.workspace, index={"first": [DRUG]}, prior_observation=0, features={"days": [-30, -1]}
    )
    found = cli.json("library validate diabetes --cohort psych --reference", saved())
    assert found["sensitivity"]["estimate"] == 0 and found["ppv"]["estimate"] is None
    line = "library validate diabetes --cohort psych --reference"
    assert "one class" in cli.error(line, saved(LABELS[[50, 51, 299]]))
    assert "is in the cohort" in cli.error(line, saved(LABELS[[0, 299]]))


def test_episodes_count_once_and_a_library_cohort_finds_its_members(cli, loop, saved, tmp_path):
    later = pl.DataFrame({"patient_id": ids(TREATED), "date": "2020-09-01", "code": DRUG})
    make_dataset(loop.workspace, later, append=True)
    make_cohort(
        loop.workspace, index={"every": [DRUG]}, prior_observation=0, features={"days": [0, 0]}
    )
    (tmp_path / "users.yaml").write_text(
        f"name: users\nprior_observation: 0\nindex: {{every: [{DRUG}]}}\n"
    )
    loop.import_concepts(tmp_path / "users.yaml")
    found = cli.json("library validate users --reference", saved())["definitions"][0]
    assert (found["kind"], cells(found)) == ("cohort", [80, 20, 40, 160])
    both = cli.json("library validate users diabetes --cohort psych --reference", saved())
    assert list(map(cells, both["definitions"])) == [[80, 20, 0, 0], [30, 3, 50, 17]]


def test_two_definitions_are_compared_and_their_disagreements_drawn(cli, loop, saved, tmp_path):
    line, out = "library validate diabetes treated --reference", tmp_path / "differ.csv"
    found = cli.json(line, saved(), "--disagreements", out, "--size", 500)
    [pair] = found["comparisons"]
    assert (pair["only_first"], pair["only_second"]) == (40, 67)
    assert pair["difference"]["sensitivity"]["estimate"] == pytest.approx(10 / 120)
    chance = (73 * 100 + 227 * 200) / 300**2
    assert pair["kappa"]["estimate"] == pytest.approx((193 / 300 - chance) / (1 - chance))
    sample = pl.read_csv(out)
    assert set(sample["patient_id"]) == ({*CODED} ^ {*TREATED}) & TRAINING
    assert sample["treated@draft"].to_list() == [n in TREATED for n in sample["patient_id"]]
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    entry = library.get(loop.workspace, "diabetes")
    stored = str([found, library.attachments(loop.workspace, entry), audit.entries(loop.workspace)])
    assert "draw disagreements" in stored and not any(f"'{n}'" in stored for n in ids(range(300)))
    assert "exists" in cli.error(line, saved(), "--disagreements", out)
    text = cli.run(line, saved()).stdout
    assert "0.583 (0.494 to 0.668)" in text and "+0.083" in text and "--missed" in text


def test_missed_codes_come_from_the_training_part_and_start_a_session(loop):
    unseen = ids(sorted(set(range(70, 120)) - TRAINING))
    rare = ids(sorted(set(range(70, 120)) & TRAINING))[:1]
    more = {
        "patient_id": unseen + rare,
        "code": ["ICD9CM:790.29"] * len(unseen) + ["note:Jo Bloggs"],
    }
    make_dataset(loop.workspace, pl.DataFrame(more | {"date": "2020-06-01"}), append=True)
    make_cohort(loop.workspace)
    with pytest.raises(PhenoloopError, match="no validation"):
        loop.curate("psych", versions=["diabetes"], missed=True)
    codes = loop.validate("diabetes", reference=LABELS)["definitions"][0]["missed_codes"]
    assert [each["code"] for each in codes] == [DRUG, "note:Jo Bloggs"]
    assert (codes[0]["patients"], codes[0]["share"]) == (50 - len(unseen), 1)
    assert codes[0]["non_cases"] == len(TRAINING & set(range(120, 140)))

    session = loop.curate("psych", versions=["diabetes"], missed=True)
    proposal = session.view()["proposal"]
    assert proposal["code"] == DRUG and "missed cases" in proposal["reason"]
    assert "Bloggs" not in str(session.decide({"action": "accept", **proposal["subject"]}))
    session.save()
    after = loop.validate("diabetes@draft", reference=LABELS)["definitions"][0]
    assert after["held_out"]["sensitivity"]["estimate"] == 1 and after["missed_codes"] == []


def test_a_result_stays_with_its_hash_and_a_corrected_file_replaces_it(cli, loop, saved):
    loop.validate("treated", reference=saved(LABELS[1:]))
    loop.validate("treated", reference=saved())
    loop.approve("treated")
    assert list(map(cells, loop.show("treated@1")["validations"])) == [[80, 20, 40, 160]]
    assert "0.667 (0.578 to 0.745)" in cli.run("library show treated").stdout
    drafted(loop.workspace, "treated", [DRUG, CODE])
    assert loop.show("treated@draft")["validations"] == []


def test_a_result_is_published_through_the_gate_and_travels(cli, loop, saved, tmp_path):
    loop.validate("diabetes", reference=saved())
    cli.json("library publish", site := tmp_path / "site")
    [path] = [each for each in site.rglob("*.json") if "false_positives" in each.read_text()][:1]
    [result] = json.loads(path.read_text())["evidence"]["validation"]["results"]
    assert cells(result) == [70, None, 50, 180] and result["population"] is None
    assert result["ppv"] == {"estimate": None, "lower": 0.77, "upper": 1.0}  # of 65 in 75
    assert "77% to 100%" in (path.parent / "index.html").read_text()
    other = Command(Workspace(tmp_path / "other"))
    other.json("library import", site)
    assert other.json("library show diabetes")["validations"] == [result]


@pytest.mark.parametrize(
    ("errors", "shown"), [([11, 11, 11, 1], 0), ([11, 11, 1, 1], 0), ([14, 13, 11, 1], 4)]
)
def test_groups_are_left_out_where_their_sum_would_give_a_small_cell(errors, shown):
    groups = [
        {"by": "age", "group": str(n), "cells": [50, e, 50, 50]} for n, e in enumerate(errors)
    ]
    total = [sum(each) for each in zip(*(group["cells"] for group in groups), strict=True)]
    stored = {"cells": total, "held_out": [0] * 4, "groups": groups}
    assert len(tables_of(stored, Gate())["groups"]) == shown
    assert len(tables_of(stored, Gate(1))["groups"]) == len(errors)


def test_a_faulty_reference_is_named_and_attaches_nothing(cli, loop, saved):
    patient, label = pl.col("patient_id"), pl.col("label")
    for labels, cause in (
        (LABELS.with_columns(patient + "X"), "No patient of truth.csv"),
        (LABELS.with_columns(patient.replace("00007", "7")), "only in zeros"),
        (LABELS[:120], "one class: all 120 are 1"),
        (LABELS.with_columns(label.replace(0, None)), "A blank label is not a 0"),
        (LABELS.with_columns(label=None), "is blank"),
        (LABELS.with_columns(label + 1), "other than 0 or 1"),
        (LABELS.rename({"label": "dm"}), "--column"),
        (LABELS.vstack(LABELS[0].with_columns(label - 1)), "a second label"),
        (LABELS.clear(), "no patients"),
    ):
        assert cause in cli.error("library validate diabetes --reference", saved(labels))
    assert "twice" in cli.error("library validate diabetes diabetes@1 --reference", saved())
    assert loop.show("diabetes")["validations"] == []
