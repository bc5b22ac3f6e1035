"""Previews, and the editor's way from a document to a draft."""

import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.authoring import counting
from phenotype_lib.authoring.recent_reads import Frames
from phenotype_lib.workspace import Workspace, audit
from tests.conftest import Command
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_tables, make_cohort, write_spec
from tests.support.events import make_dataset
from tests.support.service import add_staff, ok, refusal, serving

ANXIETY, INSOMNIA, DIABETES = CONDITIONS.values()
RULES = {"include": [{"age": [40, None]}, {"codes": ANXIETY}], "exclude": [{"codes": DIABETES}]}
EPISODES = {
    "index": {"every": ["ICD9CM:300*"], "washout": 30},
    "include": [{"codes": ["ICD9CM:401.9"], "having": {"codes": ["ICD9CM:2*"], "days": [0, None]}}],
    "exclude": [{"codes": INSOMNIA, "days": [-90, 0]}],
    "exit": {"days": 45},
}
TIMED = PSYCH | {"outcome": PSYCH["outcome"] | {"type": "time_to_event"}}
NO_INDEX = {"include": [{"codes": ["ICD9CM:*"]}]}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("definitions"))
    make_dataset(workspace, **hospital_tables(300), shards=2)
    add_staff(workspace)
    with serving(workspace) as started:
        yield started


def preview(client, **keys):
    return client.post("/api/v1/previews", json={"definition": {"dataset": "hospital"} | keys})


@pytest.mark.parametrize("keys", [PSYCH | RULES, EPISODES, TIMED, NO_INDEX])
def test_a_preview_equals_the_build(service, keys):
    built, cleo = make_cohort(service.workspace, **keys).summary(), service.client("cleo")
    for _read_then_remembered in range(2):
        found = ok(preview(cleo, **keys))
        for key in ("patients", "episodes", "attrition", "outcome", "notes"):
            assert found.get(key) == built.get(key)


def test_each_rule_is_counted_by_itself(workspace, tmp_path):
    has = {"a": "x y", "b": "x y z", "c": "x", "d": "y", "e": "z", "f": "x z", "g": "x y", "h": "y"}
    rows = [(id, "2020-01-01", f"local:{c}") for id, codes in has.items() for c in codes.split()]
    make_dataset(workspace, pl.DataFrame(rows, ["patient_id", "date", "code"], orient="row"))
    x, y, z = ({"codes": [f"local:{code}"]} for code in "xyz")
    file = write_spec(tmp_path, include=[x, y], exclude=[z])
    found = Phenoloop(workspace.root).count(file)
    assert found["patients"] == 2
    assert [(c["key"], c["removed_patients"], c["only_patients"]) for c in found["criteria"]] == [
        ("include[1]", 3, 2),
        ("include[2]", 3, 1),
        ("exclude[1]", 3, 1),
    ]
    assert Command(workspace).json("count", file) == found


def test_with_episodes_a_rule_removes_what_a_cohort_without_the_others_loses(service):
    cleo, entry = service.client("cleo"), {"index": EPISODES["index"]}
    rules = {key: EPISODES[key] for key in ("include", "exclude")}
    none, include, exclude, both = (
        ok(preview(cleo, **entry, **{key: rules[key] for key in keys}))
        for keys in ([], ["include"], ["exclude"], rules)
    )
    first = both["criteria"][0]
    assert first["removed_patients"] == none["patients"] - include["patients"] > 0
    assert first["only_patients"] == exclude["patients"] - both["patients"] > 0


def test_a_preview_is_gated_and_leaves_only_an_audit_line(service):
    workspace, keys = service.workspace, PSYCH | RULES
    carl, exact = service.client("carl"), ok(preview(service.client("cleo"), **keys))
    stored, lines = set(workspace.root.rglob("*.parquet")), len(audit.entries(workspace))
    found = ok(preview(carl, **keys))
    for part, key in (("attrition", "patients"), ("criteria", "only_patients")):
        shown = [row[key] for row in found[part]]
        assert shown == [workspace.gate.count(row[key]) for row in exact[part]]
        assert shown != [row[key] for row in exact[part]]
    newest, *others = audit.entries(workspace)
    assert (newest["user"], newest["action"], len(others)) == ("carl", "preview cohort", lines)
    assert set(workspace.root.rglob("*.parquet")) == stored


def test_a_preview_says_its_definition_in_plain_english(service):
    found = ok(preview(service.client("carl"), **PSYCH, exclude={"codes": DIABETES[0]}))
    assert found["outline"][-2:] == [
        "  ICD9CM:250.00 on or before the day of entry",
        "Outcome: RxNorm:51272 1 to 365 days after entry",
    ]


def test_an_empty_cohort_is_counted(service):
    found = ok(preview(service.client("carl"), index={"first": ["local:none"]}, **RULES))
    assert (found["patients"], found["notes"]) == (0, ["In index, no event has local:none."])


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        ({"include": [{"sex": "F"}, {"codes": ANXIETY, "days": [3, 1]}]}, "include[2].days"),
        ({"include": [{"codes": ANXIETY, "value": []}]}, "include[1].value"),
        ({"index": {"table": "index.csv"}}, "index.table"),
        ({"exclude": [{"codes": ANXIETY, "value": "above 1 %"}]}, "exclude[1]"),
    ],
)
def test_a_mistake_comes_with_its_key(service, keys, key):
    answer = preview(service.client("carl"), **keys)
    assert (answer.status_code, answer.json()["key"]) == (422, key)


def test_a_preview_follows_a_new_revision(service):
    cleo = service.client("cleo")
    for patients in (20, 30):
        make_dataset(service.workspace, **hospital_tables(patients), name="growing")
        found = ok(preview(cleo, dataset="growing", index=PSYCH["index"]))
        assert found["patients"] == patients


def test_the_next_preview_ends_a_slow_one_and_others_go_on(service, monkeypatch):
    begun, go_on, find = threading.Event(), threading.Event(), counting.find_members

    def slowly(selection, records):
        if selection.spec.exit:
            begun.set()
            assert go_on.wait(60)
        return find(selection, records)

    monkeypatch.setattr(counting, "find_members", slowly)
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(preview, service.client("carl"), **EPISODES)
        assert begun.wait(60)
        ok(preview(service.client("cleo"), **RULES))
        assert not service.app.state.previews.latest["carl"].is_set()
        ok(preview(service.client("carl"), **RULES))
        go_on.set()
        assert "next preview" in refusal(slow.result(), 409)


def test_the_frames_that_are_kept_stay_within_their_limit():
    frames, reads = Frames(30_000), []
    for key in "abacab":
        frames.get(key, lambda key=key: reads.append(key) or pl.DataFrame({"n": range(1000)}))
    assert "".join(reads) == "abcb"
    assert frames.size <= 30_000


def save(client, opened, **changes):
    body = opened | {"definition": opened["definition"] | changes}
    return client.post("/api/v1/definitions", json=body)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [("cohort", EPISODES), ("rule", {"codes": ["ICD9CM:300*"], "min_count": 2, "sex": "F"})],
)
def test_a_version_that_is_opened_and_saved_is_the_same(service, kind, keys):
    carl, new = service.client("carl"), {"kind": kind, "definition": keys | {"notes": "Why."}}
    ok(save(carl, new, name=f"a {kind}"))
    review.approve(service.workspace, f"a {kind}", user="anna")
    version = library.get(service.workspace, f"a {kind}")
    assert save(carl, new, name=f"a {kind}", notes="Other.").status_code == 409
    ok(save(carl, ok(carl.get(f"/api/v1/definitions/a {kind}")), notes="Why not."))
    draft = library.get_draft(service.workspace, f"a {kind}")
    assert (draft.hash, draft.provenance.notes) == (version.hash, "Why not.")
    assert draft.provenance.patterns == version.provenance.patterns != ()


def test_a_save_over_a_colleagues_change_is_a_conflict(service):
    carl, cleo = service.client("carl"), service.client("cleo")
    ok(save(carl, {"kind": "rule", "definition": {"name": "shared", "age": [18, None]}}))
    opened = ok(carl.get("/api/v1/definitions/shared"))
    ok(save(cleo, opened, sex="F"))
    [conflict] = save(carl, opened, sex="M").json()["conflicts"]
    ok(save(carl, opened | {"replace": True, "seen": [conflict["hash"]]}, sex="M"))
    assert ok(carl.get("/api/v1/definitions/shared"))["definition"]["sex"] == "M"


def test_yaml_goes_both_ways_even_with_a_mistake(service):
    carl, definition = service.client("carl"), {"any": [{"sex": "F"}, {"codes": ["nonsense"]}]}
    asked = {"kind": "rule", "definition": definition}
    checked = ok(carl.post("/api/v1/definition-checks", json=asked))
    assert checked["mistake"]["key"] == "any[2].codes[1]"
    read = ok(carl.post("/api/v1/definition-files?filename=a.yaml", content=checked["yaml"]))
    assert read == asked | {"opened": None}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.yaml", "any: [", "not valid YAML"),
        ("a.yaml", "- 1", "one rule or one cohort"),
        ("a.json", "[]", "not an ATLAS cohort"),
        ("a.json", '{"PrimaryCriteria": {}}', "OMOP's vocabulary"),
    ],
)
def test_a_file_that_cannot_be_opened_is_refused(service, name, content, cause):
    answer = service.client("carl").post(
        f"/api/v1/definition-files?filename={name}", content=content
    )
    assert cause in refusal(answer, 422)


@pytest.mark.parametrize("value", ['"\\ud800"', "[" * 400 + "]" * 400], ids=["surrogate", "deep"])
def test_json_that_is_no_definition_is_refused(service, value):
    body = '{"kind": "rule", "definition": {"any": ' + value + "}}"
    carl, headers = service.client("carl"), {"Content-Type": "application/json"}
    answer = carl.post("/api/v1/definition-checks", content=body, headers=headers)
    assert "nested too deep, or holds half" in refusal(answer, 422)


def test_a_pattern_is_opened_as_written_until_it_matches_more(service):
    carl, head = service.client("carl"), "patient_id | date | code\n"
    rule = {
        "any": [{"codes": ["ICD9CM:250*", "ICD9CM:250.0*", "ICD9CM:311"]}, {"codes": ["CPT4:99*"]}]
    }
    make_dataset(service.workspace, head + "a | 2020-01-01 | CPT4:99213", name="billed")
    ok(save(carl, {"kind": "rule", "definition": rule}, name="patterns"))

    def lists():
        opened = ok(carl.get("/api/v1/definitions/patterns"))
        assert ok(save(carl, opened))["hash"] == version
        return sorted(each["codes"] for each in opened["definition"]["any"])

    version = library.get_draft(service.workspace, "patterns").hash
    assert lists() == [["CPT4:99*"], ["ICD9CM:250*", "ICD9CM:311"]]
    make_dataset(service.workspace, head + "b | 2020-01-01 | CPT4:99214", name="billed later")
    assert lists() == [["CPT4:99213"], ["ICD9CM:250*", "ICD9CM:311"]]
