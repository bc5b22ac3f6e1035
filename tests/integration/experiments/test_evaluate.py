"""The whole evaluation on the generated hospital."""

import json

import pytest
from matplotlib.image import imread

from phenotype_lib.experiments import non_interactive
from phenotype_lib.experiments.methods import BASELINES, STRATEGIES
from phenotype_lib.experiments.report import evaluate
from tests.support.cohorts import CONDITIONS, hospital_cohort

SMALL = {"cohort": "psych", "proposals": 3, "restarts": 2}


@pytest.fixture
def truth(tmp_path):
    rows = [f"{name},{code}\n" for name, codes in CONDITIONS.items() for code in codes]
    (path := tmp_path / "truth.csv").write_text("".join(["concept,code\n", *rows]))
    return path


def test_every_table_and_figure_is_written(workspace, truth, tmp_path, monkeypatch):
    monkeypatch.setattr(non_interactive, "TREES", 10)
    monkeypatch.setattr(non_interactive, "BATCHES", 50)
    hospital_cohort(workspace, 500)
    report = evaluate(workspace, truth=truth, out=tmp_path, **SMALL | {"restarts": 1})

    assert [row["method"] for row in report["table1"]] == ["default", "top-pred", *BASELINES]
    assert [row["method"] for row in report["table2"]] == [*STRATEGIES, "manual"]
    rows = {row["method"]: row for row in report["table1"] + report["table2"]}
    assert rows["default"]["concept_accuracy"] > rows["add-all"]["concept_accuracy"]
    assert rows["random-forest"]["concept_accuracy"] is rows["tm-rel"]["terms"] is None
    assert min(rows[name]["auc"] for name in ("log-reg-inputs", "neural-net", "default")) > 0.65
    suggested, singles, whole = report["table3"]
    assert (singles["terms"], whole["terms"]) == (3, 10)
    assert suggested["auc"] > 0.65
    assert "Suggested concepts" in (tmp_path / "table3.md").read_text()
    # Four codes of each concept are all of them.
    assert [row["terms"] for row in report["manual"]] == [3, 6, 9, 10]
    assert report["manual"][0]["concept_recall"] < report["manual"][3]["concept_accuracy"] == 1
    assert f"{rows['tm-rel']['auc']:.3f} ± 0.000" in (tmp_path / "table1.md").read_text()
    assert json.loads((tmp_path / "results.json").read_text())["table2"] == report["table2"]
    assert all(imread(tmp_path / f"figure{number}.png").std() > 0 for number in (3, 4, 5))


def test_ray_gives_the_serial_figures_and_those_of_simulate(
    cli, workspace, truth, tmp_path, ray_runtime
):
    hospital_cohort(workspace, 300)
    methods = ["default", "al-under-10", "tm-rand", "log-reg-concepts"]
    serial = evaluate(workspace, truth=truth, out=tmp_path, methods=[*methods, "manual"], **SMALL)
    options = ["--truth", truth, "--proposals", 3, "--restarts", 2]
    on_ray = cli.json("evaluate psych", *options, "--out", tmp_path, "--methods", ",".join(methods))
    assert on_ray["table1"] == serial["table1"]
    assert not (tmp_path / "figure4.png").exists()
    simulated = cli.json("simulate psych", *options)
    assert simulated["concept_recall"] == on_ray["table1"][0]["concept_recall"]


@pytest.mark.parametrize(
    ("cohort", "options", "message"),
    [
        ({"outcome": None}, "", "yes-or-no outcome"),
        ({}, "", "at least 5 patients with the outcome"),
        ({}, "--methods svm", "no method 'svm'"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(
    cli, workspace, truth, tmp_path, cohort, options, message
):
    hospital_cohort(workspace, 40, **cohort)
    out = tmp_path / "out"
    assert message in cli.error(f"evaluate psych {options}", "--truth", truth, "--out", out)
    assert not out.exists()
