from pathlib import Path

import pytest

from phenotype_lib import library
from tests.support import corpora
from tests.support.cohorts import hospital_cohort


def test_a_session_in_the_terminal_is_left_resumed_and_saved(cli, workspace, ray_runtime):
    hospital_cohort(workspace, 150)
    typed = "r 3\nl\nn 2\nn\nk\nu\nf generalized anxiety\n1 r 1\nc\n9 r\nw\nq\n"
    shown = cli.run("elicit psych", input=typed).output
    for text in ("[raises strongly]", "Only r and l take", "number from 1 to", "log odds"):
        assert text in shown

    view = cli.json("elicit psych --name expert", input="c\n1 l 3\nd from the clinic\n")
    latest = view["answered"][0]
    assert (latest["feature"], latest["answer"], latest["strength"]) == (
        "ICD9CM:300.02",
        "lowers",
        3,
    )
    assert "dont_know" not in [each["answer"] for each in view["answered"]]
    assert view["drafts"] == ["expert"]
    assert library.get_draft(workspace, "expert").provenance.notes == "from the clinic"


def test_a_simulation_is_seeded_draws_figure_2_and_stores_nothing(cli, workspace, tmp_path):
    hospital_cohort(workspace, 600)
    line = "elicit psych --simulate --train-rows 30 --resamples 4"
    result = cli.json(line, "--figure", tmp_path / "figure.svg")
    assert result["r2_after"] > result["r2_before"]
    assert result["auc_after"] > result["auc_before"]
    assert [point["answers"] for point in result["curve"]] == [0, 10, 16]
    assert "Answers given" in Path(result["figure"]).read_text()
    assert (
        cli.json(line)["r2_after"] == result["r2_after"] != cli.json(line, "--seed", 1)["r2_after"]
    )
    assert "asked at random" in cli.run(line).output
    assert library.list_entries(workspace) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--train-rows 50", "goes with --simulate"),
        ("--simulate --name x", "stores nothing"),
        ("--simulate --train-rows 5000", "can be at most 50"),
        ("--simulate --train-rows 20001", "at most 20,000"),
        ("--simulate --error-rate nan", "error rate"),
        ("--simulate --train-rows 20 --figure figure.txt", ".png"),
        ("--simulate --concepts missing", "missing"),
        ("--concepts a --no-concepts", "not both"),
    ],
)
def test_mistakes_are_named(cli, workspace, options, message):
    hospital_cohort(workspace, 80)
    assert message in cli.error(f"elicit psych {options}")


@pytest.mark.parametrize("options", ["", "--simulate"])
def test_a_cohort_without_an_outcome_is_refused(cli, workspace, options):
    hospital_cohort(workspace, 40, outcome=None)
    assert "no outcome" in cli.error(f"elicit psych {options}")


def test_answers_improve_length_of_stay_on_real_discharges(cli, workspace, public_data, tmp_path):
    corpora.nhds(public_data).sample(6000).build(workspace, tmp_path, min_patients=11)
    result = cli.json("elicit nhds --simulate --train-rows 81 --features 457 --resamples 4")
    assert result["r2_after"] > result["r2_random"] > result["r2_before"]
    assert result["coverage_after"] == pytest.approx(0.95, abs=0.03)
