import datetime
import io
import json
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

from phenotype_lib import Phenoloop, review
from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.models.fitting import fit
from phenotype_lib.study_tables.analysis_table import analysis_table
from phenotype_lib.study_tables.incidence import _rate, incidence
from phenotype_lib.study_tables.person_time import cut
from phenotype_lib.study_tables.table_one import table_one
from phenotype_lib.workspace import Workspace, audit
from tests.conftest import Command
from tests.support.cohorts import PSYCH, make_cohort
from tests.support.events import make_dataset
from tests.support.library import released
from tests.support.service import ok, refusal, serving, stock

EPOCH = datetime.date(1970, 1, 1)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    workspace = stock(Workspace(tmp_path_factory.mktemp("tables")))
    make_cohort(workspace, name="older", include=[{"age": [60, None]}], index=PSYCH["index"])
    return workspace


@pytest.fixture(scope="module")
def members(stocked):
    return Phenoloop(stocked.root).analysis_table("psych").table


def rows_of(table):
    return {row["level"]: row for row in table["rows"]}


def test_table_one_is_tableones(stocked, members):
    from tableone import TableOne

    frame = members.drop_nulls("outcome").select("age", "sex", "has_anxiety", "outcome").to_pandas()
    options = {"categorical": ["sex", "has_anxiety"], "groupby": "outcome", "smd": True}
    peer = TableOne(frame, columns=["age", "sex", "has_anxiety"], **options)
    table = table_one(stocked, "psych", gate=EXACT)
    rows = rows_of(table)
    for level, name in {"mean (SD)": "age", "female": "sex", "anxiety@1": "has_anxiety"}.items():
        expected = float(peer.smd_table.loc[name].iloc[0])
        assert abs(rows[level]["standardised_difference"]) == pytest.approx(abs(expected), abs=1e-3)
    cases = frame[frame.outcome == 1]
    assert table["columns"][1] == {
        "name": "With outcome",
        "patients": len(cases),
        "members": len(cases),
    }
    assert rows["anxiety@1"]["standardised_difference"] > 0
    assert rows["anxiety@1"]["cells"][1]["count"] == cases.has_anxiety.sum()
    age = rows["mean (SD)"]["cells"][1]
    assert (age["mean"], age["sd"]) == pytest.approx((cases.age.mean(), cases.age.std()))


def test_a_second_cohort_is_compared_and_files_are_gated_by_default(stocked, members, tmp_path):
    cli, older = Command(stocked), members.filter(pl.col("age") >= 60)
    exact = cli.json("table1 older --against psych --concepts diabetes --exact")
    shares = [cell["share"] for cell in rows_of(exact)["diabetes@1"]["cells"]]
    assert shares == pytest.approx([older["has_diabetes"].mean(), members["has_diabetes"].mean()])
    assert f"Patients in both cohorts: {len(older)}." in exact["notes"]
    for line, column in (("table1 psych", "count"), ("incidence psych --by age,sex", "events")):
        cli.json(f"{line} --out", tmp_path / "table.csv")
        counts = pl.read_csv(tmp_path / "table.csv")[column].drop_nulls()
        assert counts.max() > 100 and all(n % 10 == 0 and n != 10 for n in counts)
    assert "| Patients " in cli.run("table1 older").stdout
    assert "itself" in cli.error("table1 psych --against psych")
    assert "has no follow-up" in cli.error("incidence older")
    assert "not by 'ward'" in cli.error("incidence psych --by ward")


def test_what_is_shown_does_not_depend_on_a_hidden_count(tmp_path):
    """Of 63 patients, 3 or 4 are older men who have a concept and the outcome."""
    shown = []
    for few in (3, 4):
        workspace, ids = Workspace(tmp_path / str(few)), [f"p{n}" for n in range(63)]
        events = [(each, "2010-01-01", "X:seen") for each in ids]
        events += [(each, "2011-06-01", "X:rare") for each in ids[:few]]
        events += [(each, "2012-12-31", "X:outcome") for each in ids[:few]]
        people = {
            "patient_id": ids,
            "birth_date": ["1925-01-01"] * few + ["1970-01-01"] * (63 - few),
            "sex": ["M"] * few + ["F"] * (63 - few),
        }
        table = pl.DataFrame(events, ["patient_id", "date", "code"], orient="row")
        make_dataset(workspace, table, patients=pl.DataFrame(people), shards=1)
        make_cohort(
            workspace,
            "{index: {date: 2012-01-01}, outcome: {codes: ['X:outcome'], days: [1, 365]}}",
        )
        released(workspace, "=rare|<b>", ["X:rare"])
        loop = Phenoloop(workspace.root)
        made = loop.table1("psych"), loop.incidence("psych")
        shown.append([each.markdown + each.csv for each in made])
    assert shown[0] == shown[1]
    assert r"=rare\|\<b>@1" in made[0].markdown and "'=rare" in made[0].csv
    assert made[1].frame.row(0)[3:] == (60, None, 60.0, None, None, None)


def test_person_time_is_a_count_of_single_days():
    from phenotype_lib.models.groups import AGE_BANDS, AGE_LIMITS

    random, rows, days, events = np.random.default_rng(1), [], Counter(), Counter()
    births = [
        datetime.date(1996, 2, 29),
        datetime.date(1948, 12, 31),
        datetime.date(1963, 1, 1),
        None,
    ]
    for owner in range(120):
        born, first = births[owner % 4], int(random.integers(15600, 16200))
        last = first + int(random.choice([0, 1, 400, 900]))
        rows.append((owner, born, "male", first, last, owner % 3 == 0))
        for number in range(first, last + 1):
            day, band = EPOCH + datetime.timedelta(number), "unknown"
            if born:
                age = day.year - born.year - ((day.month, day.day) < (born.month, born.day))
                band = AGE_BANDS[sum(age >= limit for limit in AGE_LIMITS)]
            days[owner, day.year, band] += 1
        events[owner, day.year, band] += owner % 3 == 0
    pieces = cut(
        pl.DataFrame(rows, ["owner", "birth_date", "sex", "first", "last", "outcome"], orient="row")
    )
    found = pieces.select("owner", "year", "age", "days", "events").rows()
    assert sorted(found) == sorted((*key, days[key], events[key]) for key in days)


def test_overlapping_episodes_count_a_day_and_an_event_once(workspace):
    from statsmodels.stats.rates import confint_poisson

    events = """
        patient_id | date       | code
        a          | 2011-12-21 | X:in
        a          | 2011-12-26 | X:in
        a          | 2012-01-05 | X:out
        b          | 2012-02-01 | X:in
        b          | 2012-02-21 | X:in
        c          | 2012-05-01 | X:in
        d          | 2012-12-21 | X:in
        d          | 2012-12-31 | X:other
    """
    make_dataset(workspace, events, patients="patient_id | death_date\nc | 2012-05-04", shards=1)
    outcome = {"codes": ["X:out"], "days": [1, 30], "prior": "keep"}
    make_cohort(workspace, index={"every": ["X:in"]}, prior_observation=0, outcome=outcome)
    everyone, first, second = incidence(workspace, "psych", gate=EXACT)["rows"]
    assert (first["year"], first["events"], first["person_years"]) == ("2011", 0, 10 / 365.25)
    assert (second["events"], second["person_years"]) == (1, (5 + 50 + 3 + 10) / 365.25)
    ends = confint_poisson(1, 78 / 365.25 / 1000, method="exact-c")
    assert [everyone[key] for key in ("rate", "lower", "upper")] == pytest.approx(
        [365250 / 78, *ends]
    )
    [hidden] = incidence(workspace, "psych", gate=Gate())["rows"]
    assert set(hidden.values()) == {None}


def test_events_that_go_together_widen_the_interval():
    """20 of 1,000 patients have 5 events each, which says as much as 20 single events."""
    together, single = (
        _rate(1000, 20, 100, 365250, 500.0, EXACT),
        _rate(1000, 20, 20, 365250, 19.6, EXACT),
    )
    assert [together[key] for key in ("lower", "upper")] == pytest.approx(
        [5 * single[key] for key in ("lower", "upper")]
    )


def test_the_analysis_table_agrees_with_apply_and_is_private_and_audited(
    stocked, members, tmp_path
):
    scores = Phenoloop(stocked.root).apply("psych")
    assert members["probability"].equals(scores.predictions["probability"])
    assert members["has_insomnia"].to_list() == scores.features["insomnia"].to_list()
    labelled = members.drop_nulls("outcome")
    assert labelled["outcome"].to_list() == labelled["event"].to_list()
    assert set(labelled.filter(outcome=0)["follow_up_days"]) == {365}
    assert (members["follow_up_end"] - members["index_date"]).dt.total_days().to_list() == members[
        "follow_up_days"
    ].to_list()
    cli = Command(stocked)
    cli.json("analysis-table psych --out", tmp_path)
    assert pl.read_parquet(tmp_path / "analysis.parquet").equals(members)
    cli.json("analysis-table psych --format csv --out", tmp_path)
    assert {p.name: p.stat().st_mode & 0o777 for p in tmp_path.iterdir()} == {
        "analysis.csv": 0o600,
        "dictionary.csv": 0o600,
    }
    assert pl.read_csv(tmp_path / "dictionary.csv")["column"].to_list() == members.columns
    entry = audit.entries(stocked, action="export analysis table")[0]
    assert "psych@1" in entry["detail"]["used"] and "p1" not in json.dumps(entry["detail"]["used"])
    assert cli.json("library card psych")["test_looks"]["total"] == 1
    bare = cli.json("analysis-table older --concepts anxiety --out", tmp_path)
    assert bare["columns"] == ["patient_id", "split", "index_date", "age", "sex", "has_anxiety"]


def test_undated_data_with_no_library_has_tables_and_ids_stay_text(workspace, cli, tmp_path):
    make_dataset(workspace, "patient_id | code\n=1+1 | X:a\n007 | X:b", shards=1)
    make_cohort(workspace, labels="patient_id | label\n=1+1 | 1\n007 | 0")
    assert cli.json("table1 psych --exact")["rows"] == []
    released(workspace, "elsewhere", ["ICD9CM:401.9"])
    assert "cannot answer them: elsewhere." in cli.run("table1 psych").stdout
    assert "no code of ICD9CM" in cli.error("table1 psych --concepts elsewhere")
    cli.json("analysis-table psych --format csv --out", tmp_path / "out")
    written = pl.read_csv(tmp_path / "out/analysis.csv", infer_schema=False)
    assert sorted(written.select("patient_id", "outcome").rows()) == [("'=1+1", "1"), ("007", "0")]


def test_routes_are_gated_unless_a_permitted_reader_asks(stocked):
    loop = Phenoloop(stocked.root)
    with serving(stocked) as service:
        vera, paul = service.client("vera"), service.client("paul")
        for name, method in (("table1", loop.table1), ("incidence", loop.incidence)):
            path = f"/api/v1/cohorts/psych/{name}"
            gated = ok(vera.get(path))
            assert gated == ok(paul.get(path))
            assert gated["markdown"] == method("psych").markdown
            exact = ok(paul.get(path, params={"exact": True}))
            assert (
                pl.read_csv(io.StringIO(exact["csv"])).height
                == method("psych", exact=True).frame.height
            )
            assert exact["csv"] == method("psych", exact=True).csv != gated["csv"]
            assert "patient-level" in refusal(vera.get(path, params={"exact": True}), 403)


@pytest.mark.parametrize("events", [0, 11, 24, 25, 196])
def test_a_gated_interval_holds_the_exact_one(events):
    exact, gated = (_rate(217, events, events, 70_000, 0.0, gate) for gate in (EXACT, Gate()))
    assert gated["lower"] <= exact["lower"] < exact["upper"] <= gated["upper"]


def test_a_time_to_event_has_all_three_tables(stocked, members):
    outcome = PSYCH["outcome"] | {"type": "time_to_event"}
    make_cohort(stocked, name="timed", **PSYCH | {"outcome": outcome})
    fit(stocked, cohort="timed", user="ann")
    review.approve(stocked, "timed", user="bob")
    cli, made = Command(stocked), analysis_table(stocked, "timed", user="ann")
    assert made.table["follow_up_days"].equals(members["follow_up_days"])
    assert "by day 365" in made.dictionary.filter(column="probability")["description"].item()
    assert cli.json("incidence timed")["rows"] == cli.json("incidence psych")["rows"]
    assert cli.json("table1 timed")["compared"] == ["With outcome", "No outcome seen"]
    cli.json("recalibrate timed --cohort timed")
    again = cli.json("library card timed@draft")
    assert (again["kind"], again["outcome"]) == ("recalibrated", "time_to_event")


def test_the_manuals_example_of_incidence_may_outlast_the_data(stocked):
    page = (Path(__file__).parents[3] / "docs" / "tables.md").read_text()
    example = yaml.safe_load(page.split("```yaml")[1].split("```")[0])
    loop = Phenoloop(stocked.root)
    loop.build(example | {"index": {"date": "2012-01-01"}})
    [everyone] = loop.incidence("new-diabetes", exact=True).frame.head(1).to_dicts()
    assert everyone["events"] == loop.cohort("new-diabetes").patients["label"].sum() > 0


def test_an_outcome_before_the_index_has_no_time_at_risk(stocked):
    outcome = PSYCH["outcome"] | {"days": [-90, 365]}
    keys = {"index": PSYCH["index"], "features": {"days": [-730, -91]}, "outcome": outcome}
    make_cohort(stocked, name="earlier", **keys)
    assert "from day 0 on" in Command(stocked).error("incidence earlier")
    assert "event" not in Phenoloop(stocked.root).analysis_table("earlier").table


def test_the_bands_of_a_few_patients_are_not_named(stocked, members):
    make_cohort(
        stocked,
        name="oldest",
        include=[{"age": [members["age"].max(), None]}],
        index=PSYCH["index"],
    )
    exact, gated = (table_one(stocked, "oldest", gate=gate) for gate in (EXACT, Gate(30)))
    assert {row["characteristic"] for row in exact["rows"]} == {"Age", "Sex", "Concept"}
    assert {row["characteristic"] for row in gated["rows"]} == {"Concept"}


@pytest.mark.parametrize(("third", "shown"), [(11, False), (12, True)])
def test_strata_are_left_out_where_their_sum_would_give_a_small_count(workspace, third, shown):
    """Shown as 20, 20, 20 and hidden, of 30, they can only be 11, 11, 11 and 1."""
    born = np.repeat([1995, 1980, 1960, 1930], [11, 11, third, 1])
    people = pl.DataFrame({"birth_date": [f"{year}-06-01" for year in born]})
    people = people.with_row_index("patient_id").cast(pl.String)
    days = pl.DataFrame({"date": ["2020-01-01", "2020-02-01"], "code": ["x:visit", "x:fall"]})
    make_dataset(workspace, people.select("patient_id").join(days, how="cross"), patients=people)
    outcome = {"codes": ["x:fall"], "days": [1, None], "type": "time_to_event", "horizon": 30}
    make_cohort(workspace, index={"first": ["x:visit"]}, prior_observation=0, outcome=outcome)
    assert ("80 and over" in rows_of(table_one(workspace, "psych", gate=Gate()))) == shown
    assert (len(incidence(workspace, "psych", gate=Gate())["rows"]) > 1) == shown
