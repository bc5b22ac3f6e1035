"""Chart review of the patients found, the near misses and the rest: in a file, and kept open."""

import re

import polars as pl
import pytest
from scipy.stats import kruskal
from sqlalchemy import select

from phenotype_lib import Phenoloop, library
from phenotype_lib.core.errors import ConflictError, NotFoundError
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.diagnostics import blind_review, chart_review
from phenotype_lib.diagnostics.chart_sampling import SampleDesign, Sampler
from phenotype_lib.ingest import ingest
from phenotype_lib.library import Concept
from phenotype_lib.workspace import audit
from phenotype_lib.workspace.schema.charts import charts
from tests.support.charts import make_ward, stratum, truth, ward_events
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted, released

COMMAND = "library chart-review depression"


@pytest.fixture(autouse=True)
def ward(workspace):
    make_ward(workspace)


def fill(path, verdict=truth):
    sheet = pl.read_csv(path)
    sheet.with_columns(verdict=pl.Series(map(verdict, sheet["patient_id"]))).reverse().write_csv(
        path
    )
    return sheet


def test_a_plan_says_how_many_charts_and_a_draw_follows_it(cli, tmp_path):
    plan = cli.json(f"{COMMAND} --sensitivity --margin 0.15")
    assert [each["patients"] for each in plan["strata"]] == [40, 40, 220]
    assert 0.14 < plan["margin"] <= 0.15
    drawn = cli.json(f"{COMMAND} --sensitivity --margin 0.15 --out", tmp_path / "a.csv")
    assert (drawn["strata"], drawn["drawn_patients"]) == (plan["strata"], plan["charts"])
    too_few = cli.json(f"{COMMAND} --sensitivity --margin 0.01")
    assert too_few["charts"] == 300 and too_few["margin"] > 0.05
    # Wilson's half-width at a half is z / (2 √(n + z²)).
    assert cli.json(f"{COMMAND} --margin 0.2 --expect-ppv 0.5")["charts"] == 21
    assert "write 0.1" in cli.error(f"{COMMAND} --margin 10")


def test_the_file_hides_the_strata_and_its_verdicts_are_weighed_back(cli, workspace, tmp_path):
    path = tmp_path / "a.csv"
    cli.json(f"{COMMAND} --sensitivity --size 120 --out", path)
    sheet = fill(path)
    assert sheet.columns == ["chart", "patient_id", "verdict"]
    ids = [[each for each in sheet["patient_id"] if stratum(each) == n] for n in range(3)]
    assert kruskal(*([sheet["patient_id"].index_of(p) for p in each] for each in ids)).pvalue > 0.01
    found, near, _ = (sum(truth(p) == "yes" for p in each) / len(each) for each in ids)
    review = cli.json(f"{COMMAND} --verdicts", path)
    assert (review["ppv"], review["judged_patients"]) == (found, 120)
    assert review["sensitivity"]["estimate"] == pytest.approx(found / (found + near))
    assert review["sensitivity"]["lower"] < 0.6 < review["sensitivity"]["upper"]
    assert review["npv"]["estimate"] == pytest.approx(1 - 40 * near / 260)

    fill(path, lambda patient: truth(patient) if stratum(patient) < 2 else "unsure")
    assert cli.json(f"{COMMAND} --verdicts", path)["sensitivity"]["lower"] is None
    make_dataset(workspace, ward_events().reverse(), name="other", shards=3)
    cli.json(f"{COMMAND} --sensitivity --size 120 --dataset other --out", tmp_path / "b.csv")
    assert pl.read_csv(tmp_path / "b.csv")["patient_id"].equals(sheet["patient_id"])


def test_a_published_sensitivity_is_the_same_for_every_small_count(workspace, tmp_path):
    path, shown = tmp_path / "a.csv", []
    chart_review.draw(workspace, "depression", out=path, user="ann", sensitivity=True, size=300)
    for missed in (1, 10, 21):
        fill(path, lambda p, n=missed: "yes" if p < "MRN0080" or p >= f"MRN{300 - n:04}" else "no")
        exact = chart_review.read_verdicts(workspace, "depression", path, user="ann")["sensitivity"]
        entry = library.get(workspace, "depression")
        gated = chart_review.published(workspace, entry, Gate())["reviews"][0]["sensitivity"]
        assert gated["lower"] < exact["estimate"] < gated["upper"]
        shown.append(gated)
    assert shown[0] == shown[1] and shown[0]["estimate"] is None
    assert shown[2]["estimate"] == 0.4


def test_too_few_of_a_listed_code_is_a_near_miss_and_a_patient_has_one_chart(workspace):
    again = (
        ward_events()
        .filter(pl.col("patient_id") < "MRN0020")
        .with_columns(date=pl.lit("2021-01-01"))
    )
    make_dataset(workspace, again, append=True)
    index = {"every": ["LAB:sodium"]}
    assert (
        make_cohort(workspace, name="tested", index=index, features={"days": [None, 0]}).size == 320
    )
    released(workspace, "twice", Concept(("ICD9CM:296.20",), 2))
    sample, drawn = Sampler(
        workspace, "twice", SampleDesign(cohort="tested", sensitivity=True, size=300)
    ).draw()
    assert drawn["patient_id"].n_unique() == sample["drawn_patients"] == 300
    assert (drawn.filter(stratum=0)["index_date"].dt.year() == 2021).all()
    assert set(map(stratum, drawn.filter(stratum=1)["patient_id"])) == {0}


def judge_all(workspace, review, user, verdict=truth):
    reading, seen = blind_review.read(workspace, review, user=user), []
    while chart := reading["chart"]:
        seen.append(chart)
        said = verdict(chart["patient_id"])
        reading = blind_review.judge(workspace, review, chart["chart"], said, user=user)
        assert reading["result"] is None
    return seen


def test_two_reviewers_judge_blind_and_the_result_stays_with_the_hash(cli, workspace):
    drafted(workspace, "low", ["ICD9CM:296.20"])
    start = "library chart-review low --browser --size 12 --repeat 0.5"
    review = cli.json(start)["review"]
    assert cli.json(start)["review"] == review
    first = judge_all(workspace, review, "ann")
    assert {stratum(each["patient_id"]) for each in first} == {0, 1, 2}
    assert {event["closest"] for each in first for event in each["events"]} == {True}
    last = first[0]["events"][-1]
    assert (last["date"], last["value"], last["unit"]) == ("2020-05-06", 141, "mmol/L")
    second = judge_all(workspace, review, "bob", lambda _: "no")
    assert (len(first), len(second)) == (12, 6)
    assert cli.json("library chart-review low")["reviews"] == []

    result = cli.json(f"library chart-review low --finish {review}")
    assert (result["judged_patients"], result["repeated_patients"]) == (12, 6)
    assert "yes" in {truth(each["patient_id"]) for each in second}
    assert result["kappa"]["estimate"] == pytest.approx(0)  # as for any rater who never varies
    assert cli.json("library chart-review low") == {"reviews": [result], "open": []}
    with pytest.raises(ConflictError, match="finished"):
        blind_review.judge(workspace, review, 1, "no", user="cy")
    trail = audit.entries(workspace, limit=1000)
    actions = [each["action"] for each in trail]
    assert (actions.count("read chart"), actions.count("judge chart")) == (18, 18)
    assert "MRN" not in str(trail)


def test_a_verdict_applies_once_and_a_deleted_patient_leaves(workspace, tmp_path):
    review = blind_review.start(workspace, "depression", user="ann", size=10)["review"]
    chart = blind_review.read(workspace, review, user="ann")["chart"]
    where = workspace, review, chart["chart"]
    after = blind_review.judge(*where, "yes", user="ann")
    assert blind_review.judge(*where, "yes", user="ann") == after
    assert (after["judged_charts"], after["last_chart"]) == (1, chart["chart"])
    with pytest.raises(ConflictError, match="already"):
        blind_review.judge(*where, "no", user="ann")
    with pytest.raises(ConflictError, match="no verdict on"):
        blind_review.take_back(*where, user="bob")
    assert blind_review.take_back(*where, user="ann")["chart"] == chart
    blind_review.judge(*where, "no", user="ann")

    (tmp_path / "gone.csv").write_text(f"patient_id\n{chart['patient_id']}\n")
    ingest(workspace, None, name="hospital", delete=tmp_path / "gone.csv")
    with workspace.db.connect() as db:
        assert chart["patient_id"] not in db.scalars(select(charts.c.patient_id)).all()
    left = blind_review.read(workspace, review, user="ann")
    assert (left["charts"], left["judged_charts"]) == (9, 0)
    with pytest.raises(NotFoundError, match="deleted"):
        blind_review.judge(*where, "no", user="bob")


def test_from_python_to_the_published_page(cli, workspace, tmp_path):
    review = Phenoloop(workspace.root, user="ann").charts("depression")
    assert review.plan(sensitivity=True, size=300)["charts"] == 300
    review.draw(tmp_path / "a.csv", sensitivity=True, size=300)
    fill(tmp_path / "a.csv", lambda patient: "yes" if patient < "MRN0060" else "no")
    assert review.read_verdicts(tmp_path / "a.csv")["sensitivity"]["estimate"] == 40 / 60
    started = review.start(size=3)["review"]
    judge_all(workspace, started, "ann")
    assert review.finish(started) == review.results()[1]
    cli.json("library publish", tmp_path / "site")
    pages = "".join(page.read_text() for page in (tmp_path / "site").rglob("*.html"))
    assert re.search(r"Sensitivity</td>\s*<td[^>]*>0.67<", pages)
