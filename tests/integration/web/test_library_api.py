"""From a file or an edit to an approved version, and out again."""

import json

import pytest

from phenotype_lib.workspace import audit
from tests.support.service import entry_path, ok, refusal

FILE = {"Content-Type": "application/octet-stream"}


def upload(client, text, filename="concepts.csv", **options):
    query = {"filename": filename, **options}
    return client.post("/api/v1/library", params=query, content=text, headers=FILE)


def drafted(client, name):
    ok(upload(client, "concept,code\nx,ICD9CM:401.9\n", name=name))
    return entry_path(f"{name}@draft")


def verdict(client, draft, comment=""):
    return {"hash": ok(client.get(draft))["review_hash"], "comment": comment}


@pytest.mark.parametrize("name", ["pressure", "HIV/AIDS/diff", "50%2F & more? #1 é", ".."])
def test_a_draft_is_sent_back_mended_and_approved_under_any_name(service, cli_of, name):
    curator, approver = service.client("carl"), service.client("anna")
    draft = drafted(curator, name)
    ok(curator.post(f"{draft}/submit", json={}))
    ok(approver.post(f"{draft}/send-back", json=verdict(approver, draft, "Add lipids.")))
    ok(curator.patch(draft, json={"add": ["ICD9CM:272.4"], "reason": "Asked for."}))
    ok(curator.post(f"{draft}/submit", json={}))
    assert ok(approver.post(f"{draft}/approve", json=verdict(approver, draft)))["version"] == 1

    shown, printed = ok(curator.get(entry_path(f"{name}@1"))), cli_of.json("library show", name)
    assert shown["codes"] == ["ICD9CM:272.4", "ICD9CM:401.9"]
    assert (shown["author"], shown["approver"]) == ("carl", "anna")
    for key in ("version", "hash", "accepted", "history"):
        assert shown[key] == printed[key]
    last = audit.entries(service.workspace, limit=1)[0]
    assert (last["user"], last["action"], last["subject"]) == (
        "anna",
        "library.approve",
        f"{name}@1",
    )


def test_nobody_approves_what_they_wrote_or_edited(service):
    curator, approver, admin = map(service.client, ("carl", "anna", "adam"))
    draft = drafted(approver, "own")
    ok(curator.patch(draft, json={"notes": "The last hand was another's."}))
    assert ok(approver.get(draft))["needs_second_person"]
    refused = approver.post(f"{draft}/approve", json=verdict(approver, draft))
    assert "another approver" in refusal(refused, 403)
    ok(admin.post(f"{draft}/approve", json=verdict(admin, draft)))


def test_an_approval_of_what_has_changed_since_it_was_read_is_refused(service):
    curator, approver = service.client("carl"), service.client("anna")
    draft = drafted(curator, "moving")
    read = verdict(approver, draft)
    ok(curator.patch(draft, json={"notes": "Slipped in."}))
    assert "changed since" in refusal(approver.post(f"{draft}/approve", json=read), 409)
    ok(curator.delete(draft))
    refusal(curator.get(draft), 404)


def test_a_diff_and_its_impact_are_those_of_the_command(service, cli_of):
    client = service.client("cleo")
    ok(client.patch(entry_path("anxiety"), json={"reject": ["RxNorm:6470"], "reason": "A drug."}))
    printed = cli_of.json("library diff anxiety --cohort psych")
    changes = ok(client.get(entry_path("anxiety") + "/diff"))
    assert [(row["code"], row["reason"]) for row in changes["removed"]] == [
        ("RxNorm:6470", "A drug.")
    ]
    impact = ok(client.get(entry_path("anxiety") + "/impact", params={"cohort": "psych"}))
    assert impact == printed["impact"]
    assert impact["lost_patients"] > 0
    refusal(client.get(entry_path("anxiety") + "/impact?cohort="), 422)


def test_an_export_is_the_commands_file_and_is_audited(service, cli_of, tmp_path):
    path = entry_path("insomnia@1") + "/export"
    exported = ok(service.client("vera").get(path, params={"format": "csv"}))
    last = audit.entries(service.workspace, limit=1)[0]
    assert (last["user"], last["action"]) == ("vera", "library.export")
    cli_of.json("library export insomnia@1 --format csv --out", tmp_path / "list.csv")
    assert exported["text"].encode() == (tmp_path / "list.csv").read_bytes()


def test_an_exported_value_set_comes_back_with_the_same_hash_when_sent_as_json(service):
    client, original = service.client("carl"), entry_path("diabetes@1")
    exported = ok(client.get(f"{original}/export", params={"format": "fhir"}))
    query = {"filename": "set.json", "name": "copy"}
    imported = ok(client.post("/api/v1/library", params=query, json=json.loads(exported["text"])))
    assert imported["entries"][0]["hash"] == ok(client.get(original))["hash"]


def test_a_fitted_model_is_a_draft_with_validation_figures(service):
    client = service.client("carl")
    fitting = {"name": "small", "concepts": ["insomnia@1"]}
    assert ok(client.post("/api/v1/cohorts/psych/models", json=fitting))["ref"] == "small@draft"
    card = ok(client.get(entry_path("small") + "/card"))
    assert [each["name"] for each in card["inputs"]] == ["insomnia"]
    assert card["evaluated_on"] == "valid"


@pytest.mark.parametrize(
    ("filename", "text", "cause"),
    [
        ("bundle.json", "{}", "approved versions"),
        ("../concepts.csv", "concept,code", "query.filename"),
        ("concepts", "concept,code", "such as .csv"),
        ("list.csv", "colour,size\nred,1\n", "list.csv"),
        ("rules.yaml", "name: [", "rules.yaml"),
    ],
)
def test_a_bad_upload_is_named_without_the_servers_folders(service, filename, text, cause):
    client = service.client("carl")
    before = ok(client.get("/api/v1/library"))
    error = refusal(upload(client, text, filename), 422)
    assert cause in error
    assert str(service.workspace.root) not in error
    assert ok(client.get("/api/v1/library")) == before
