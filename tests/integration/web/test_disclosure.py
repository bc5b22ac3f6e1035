"""What viewers, and curators without the patient-level permission, read of the library."""

from functools import partial

import polars as pl
import pytest

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.cohort import open_cohort
from phenotype_lib.cohort.split import split_of
from phenotype_lib.library import CodeDecision, Rule
from phenotype_lib.models.fitting import fit
from phenotype_lib.runs.recorder import recording
from phenotype_lib.runs.report import cohort_figures
from phenotype_lib.session.live import LiveSession
from phenotype_lib.workspace import Workspace
from phenotype_lib.workspace.schema.runs import runs
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import built_here, defined, drafted, released, training_ids
from tests.support.service import ApiSession, add_staff, ok, refusal


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """31 patients have `low`, of whom 2 have the outcome. One has a person's name for a code."""
    workspace = Workspace(tmp_path_factory.mktemp("disclosure"))
    ids = training_ids("MRN", 200)
    codes = ["ICD9CM:311"] * 31 + ["LAB:sodium"] * 168 + ["LAB:Jo Smith"]
    events = pl.DataFrame({"patient_id": ids, "code": codes})
    drafted(workspace, f"like {ids[3]}", ["ICD9CM:311"])  # before that id is known
    make_dataset(workspace, events, names="code|name\nLAB:Jo Smith|Call Jones")
    labels = [int(n < 2 or n >= 140) for n in range(200)]
    table = pl.DataFrame({"patient_id": ids, "label": labels})
    make_cohort(workspace, labels=table, name="m")
    reason = CodeDecision("ICD9CM:311", True, f"{ids[0]} had it")
    drafted(workspace, "low", ["ICD9CM:311"], notes="Okafor's three", decisions=(reason,))
    low = review.approve(workspace, "low", user="bob", comment="Okafor agrees")
    review.comment(workspace, "low", user="bob", text=f"see {ids[1]}")
    fit(workspace, cohort="m", user="ann")
    review.approve(workspace, "m", user="bob")
    released(workspace, "pinning", Rule(all=(low.definition,)), uses=("low@1",))
    review.deprecate(workspace, "low", user="bob", reason=f"Okafor missed {ids[2]}")
    released(workspace, "labs", ["LAB:*"])
    fit(workspace, cohort="m", concepts=["labs"], name="by labs", user="ann")
    drafted(workspace, "labs", ["LAB:*", "ICD9CM:401.9"])
    add_staff(workspace)
    return workspace


def all_that_is_read(client):
    refs = ("low@1", "pinning", "m", "labs@1", "labs@draft", "by labs@draft")
    routes = (
        *("", "/card", "/diff", "/diff?since=labs@1", "/preview", "/export?format=csv"),
        *("/export?format=sql", "/impact?cohort=m", "/diagnostics", "/drift"),
    )
    answers = [client.get(f"/api/v1/library/{ref}{route}") for ref in refs for route in routes]
    assert all(answer.status_code < 500 for answer in answers)
    return "\n".join(answer.text for answer in answers)


@pytest.mark.parametrize(
    ("name", "seen"),
    [
        ("vera", set()),
        ("carl", {"Okafor"}),
        ("anna", {"Okafor"}),
        ("cleo", {"Okafor", "MRN100", "Smith", "Jones"}),
    ],
)
def test_each_caller_reads_only_what_is_theirs(service, name, seen):
    read = all_that_is_read(service.client(name))
    assert {word for word in ("Okafor", "MRN100", "Smith", "Jones") if word in read} == seen
    assert "LAB:sodium" in read


def test_a_viewer_is_not_listed_a_name_with_an_id(service):
    assert "MRN" not in service.client("vera").get("/api/v1/library").text


def test_a_viewer_is_not_told_the_name_of_a_file(service):
    read = {name: service.client(name).get("/api/v1/cohorts").text for name in ("vera", "carl")}
    assert "labels.csv" in read["carl"] and "labels.csv" not in read["vera"]


def test_a_runs_report_does_not_tell_a_viewer_the_names_of_files(service, stocked):
    steps = ["in Dr Wu's (2).csv", "has an index date (a date in Wu dates.xlsx)", "has sex F"]
    attrition = [{"step": step, "patients": 40, "removed_patients": 0} for step in steps]
    cohort = {"name": "since rebuilt", "patients": 40, "attrition": attrition}
    report = {"cohort": cohort, "warnings": ["Its index is a date in Wu dates.xlsx."]}
    run = {"pipeline": "p.yaml", "state": "completed", "started_at": "2024-01-01", "report": report}
    with stocked.db.begin() as db:
        db.execute(runs.insert().values(run))
    assert ok(service.client("carl").get("/api/v1/runs"))["runs"][0]["report"] == report
    shown = ok(service.client("vera").get("/api/v1/runs"))["runs"][0]["report"]
    assert "Wu" not in str(shown)
    expected = ["in a file", "has an index date (a date in a file)", "has sex F"]
    assert [row["step"] for row in shown["cohort"]["attrition"]] == expected


def test_an_imported_pattern_does_not_name_rare_local_codes(service):
    curator = service.client("carl")
    drafted(service.workspace, "salts", ["LAB:s*"])
    text = ok(curator.get("/api/v1/library/salts/export?format=fhir"))["text"]
    sent = text.replace('"LAB:s*"', '"LAB:*"')
    answer = ok(curator.post("/api/v1/library?filename=a.json&name=wide", content=sent))
    assert "1 rare local code" in str(answer) and "Smith" not in str(answer)


def test_a_weight_with_a_small_cell_needs_the_patient_level_permission(service):
    exact = ok(service.client("paul").get("/api/v1/library/m/card"))
    figures = (exact["intercept"], exact["inputs"][0]["weight"])
    read = all_that_is_read(service.client("carl"))
    assert not any(f"{abs(figure):.6f}"[:5] in read for figure in figures)
    [line] = ok(service.client("carl").get("/api/v1/library/low@1/impact?cohort=m"))["models"]
    assert line["weight_after"] is None


def test_an_approver_releases_at_approval_or_later(service, stocked):
    drafted(stocked, "new", ["ICD9CM:311"], notes="first", references=("second",))
    anna, vera, path = service.client("anna"), service.client("vera"), "/api/v1/library/new"
    shown = ok(anna.get(f"{path}/preview"))
    first, second = (each["id"] for each in shown["texts"])
    ok(anna.post(f"{path}/approve", json={"hash": shown["review_hash"], "release": [first]}))
    assert [ok(vera.get(path))[key] for key in ("notes", "references")] == ["first", []]
    ok(anna.post(f"{path}/release", json={"release": [second], "withhold": [first]}))
    assert [ok(vera.get(path))[key] for key in ("notes", "references")] == ["", ["second"]]


def test_sessions_withhold_estimates_with_a_small_cell_and_quotes(service, stocked, monkeypatch):
    loop = Phenoloop(stocked.root, user="carl")
    session = loop.curate("m", versions=["low@1", "labs@1"])
    views = [session.decide({"action": "focus", "concept": name}) for name in ("low", "labs")]
    assert views[0]["concepts"][0]["odds_ratio"] and views[0]["proposal"]["effect"]
    monkeypatch.setattr(service.app.state.sessions, "session", partial(LiveSession, stocked))
    client, settings = service.client("carl"), {"versions": ["low@1", "labs@1"]}
    curation = ApiSession(client, "m", settings=settings)
    low, labs = (curation.decide(action="focus", concept=name) for name in ("low", "labs"))
    asked = ok(client.get(ApiSession(client, "m", kind="elicitation").path))
    assert (low["concepts"][0]["odds_ratio"], low["proposal"]["effect"]) == (None, None)
    assert not any(word in str([low, labs]) for word in ("MRN", "Smith", "Jones"))
    assert {w["feature"]: w["weight"] for w in asked["weights"]}["ICD9CM:311"] is None


@pytest.fixture(scope="module")
def by_pattern(service):
    """The approved and built cohort `ward`, whose pattern has frozen one patient's code."""
    ids = training_ids("W", 60)
    rows = [(each, "2020-01-01", "ward:Smi") for each in ids]
    rows += [(each, "2020-03-01", "ward:Smi") for each in ids[:20]]
    others = pl.Series([f"V{n}" for n in range(20)])
    rows += [(others.filter(split_of(others) != "train")[0], "2020-01-01", "ward:Smith")]
    events = pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row")
    names = "code|name\nward:Smith|Call Jones\nward:Smi|Sodium"
    make_dataset(service.workspace, events, name="ward", names=names)
    every = {"codes": ["ward:*"]}
    outcome = every | {"days": [1, 99], "prior": "keep", "follow_up": "ignore"}
    keys = {"index": {"first": every}, "prior_observation": 0, "include": [every]}
    keys |= {"outcome": outcome, "features": {"days": [-9, 0], "min_patients": 0}}
    defined(service.workspace, "ward", **keys, notes=f"Unlike {ids[0]}")
    built_here(service.workspace, "ward", dataset="ward")
    with recording(service.workspace, "ward.yaml", user="ada") as run:
        summary = open_cohort(service.workspace, "ward").summary()
        run.set(report={"loads": [], **cohort_figures(service.workspace.gate, summary)})


@pytest.mark.parametrize("name", ["carl", "cleo"])
def test_no_wording_of_a_cohort_quotes_a_rare_local_code(service, by_pattern, monkeypatch, name):
    workspace, client = service.workspace, service.client(name)
    monkeypatch.setattr(service.app.state.sessions, "session", partial(LiveSession, workspace))
    keys = {"definition": "ward@1"}
    answers = [
        client.post("/api/v1/definition-checks", json={"kind": "cohort", "definition": keys}),
        client.post("/api/v1/previews", json={"definition": keys | {"dataset": "ward"}}),
        *(client.get(f"/api/v1/{each}") for each in ("cohorts", "cohorts/ward", "runs")),
        client.get(ApiSession(client, "ward").path),
        client.get(ApiSession(client, "ward", kind="elicitation").path),
    ]
    rare = "ward:Smith" if name == "cleo" else "ward:[withheld 1]"
    for text in (str(ok(answer)) for answer in answers):
        assert f"ward:Smi, {rare}" in text or f"Sodium, {rare}" in text
        assert name == "cleo" or not ("Smith" in text or "Jones" in text)


def test_the_editor_gets_a_pattern_in_place_of_its_rare_codes(service, by_pattern):
    carl, cleo = service.client("carl"), service.client("cleo")
    opened = ok(carl.get("/api/v1/definitions/ward@1"))
    assert opened["definition"]["index"] == {"first": {"codes": ["ward:*"]}}
    assert "Smith" not in str(opened) and "W1" not in opened["definition"]["notes"]
    saved = ok(carl.post("/api/v1/definitions", json=opened))
    assert saved["hash"] == library.get(service.workspace, "ward@1").hash

    opened = ok(cleo.get("/api/v1/definitions/ward"))
    opened["definition"]["include"] = [{"codes": ["ward:Smith"]}]
    ok(cleo.post("/api/v1/definitions", json=opened))
    assert "patient-level" in refusal(carl.get("/api/v1/definitions/ward"), 403)


@pytest.mark.parametrize(
    ("name", "names"),
    [("vera", [None, None]), ("carl", ["Sodium", None]), ("cleo", ["Sodium", "Call Jones"])],
)
def test_a_datasets_own_names_are_for_curators(service, by_pattern, name, names):
    asked = {"code": ["ward:Smi", "ward:Smith"]}
    found = ok(service.client(name).get("/api/v1/vocabulary/names", params=asked))["names"]
    assert [each["name"] for each in found] == names


@pytest.mark.parametrize("key", ["without", "source_codes"])
def test_a_rare_code_that_only_narrows_a_rule_is_withheld_too(service, by_pattern, key):
    carl, rule = service.client("carl"), {"name": key, "codes": ["ICD9CM:311"], key: ["ward:S*"]}
    ok(carl.post("/api/v1/definitions", json={"kind": "rule", "definition": rule}))
    shown = carl.get(f"/api/v1/library/{key}@draft").text
    assert "ward:[withheld 1]" in shown and "Smith" not in shown
    assert "Smith" not in carl.get(f"/api/v1/definitions/{key}").text
    assert "local code" in str(ok(carl.get(f"/api/v1/library/{key}@draft/preview"))["held_back"])
