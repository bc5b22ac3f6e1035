"""Whose turn it is with a draft; renaming, comparing and validating one."""

import polars as pl
import pytest

from phenotype_lib import library, review
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library.cohort_files import cohort_draft
from phenotype_lib.library.editing import edit
from phenotype_lib.workspace import audit
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_tables
from tests.support.events import make_dataset
from tests.support.library import drafted, released
from tests.support.service import entry_path, ok, refusal

CODES = ["ICD9CM:401.9"]


def test_the_queue_says_whose_turn_it_is(service):
    workspace = service.workspace
    for name in ("waits", "returned", "voided", "kept", "done"):
        drafted(workspace, name, CODES, user="carl")
    drafted(workspace, "annas", CODES, user="anna")
    for name in ("waits", "returned", "voided", "annas"):
        review.submit(workspace, name, user="cleo")
    review.send_back(workspace, "returned", user="anna", comment="Too narrow.")
    edit(workspace, "returned", user="carl", add=["ICD9CM:401.1"])
    edit(workspace, "voided", user="carl", notes="One more thing.")
    review.approve(workspace, "done", user="anna")

    def queue(user):
        found = ok(service.client(user).get("/api/v1/review-queue"))
        return {key: {line["name"]: line["turn"] for line in found[key]} for key in found}

    def names(user):
        return {key: " ".join(sorted(lines)) for key, lines in queue(user).items() if lines}

    back, in_review = "returned voided", "annas waits"
    assert names("carl") == {
        "came_back": back,
        "for_others": in_review,
        "my_drafts": "kept",
        "approved": "done",
    }
    assert names("cleo") == {"came_back": back, "for_others": in_review, "other_drafts": "kept"}
    assert names("anna") == {
        "for_me": "waits",
        "for_others": "annas",
        "other_drafts": f"kept {back}",
    }
    turns = {n: (t["what"], t["user"], t["text"]) for n, t in queue("carl")["came_back"].items()}
    assert turns == {
        "returned": ("sent_back", "anna", "Too narrow."),
        "voided": ("voided", "carl", ""),
    }
    assert queue("vera")["other_drafts"]["returned"]["text"] == ""
    library.discard_draft(workspace, "returned", user="carl")
    drafted(workspace, "returned", CODES, user="carl")
    assert names("carl")["my_drafts"] == "kept returned"


def test_a_renamed_model_keeps_its_card_comments_and_authors_but_not_its_review(service):
    carl, anna = service.client("carl"), service.client("anna")
    fitted = ok(carl.post("/api/v1/cohorts/psych/models", json={"concepts": ["anxiety"]}))
    old, new = entry_path("psych@draft"), entry_path("risk/2@draft")
    ok(carl.post(f"{old}/submit", json={"comment": "Smaller."}))
    card = ok(carl.get(f"{old}/card"))
    assert anna.post(f"{old}/rename", json={"name": "risk/2"}).json()["conflicts"]
    refusal(anna.post(f"{old}/rename", json={"name": "risk/2", "hash": "0" * 8}), 409)
    ok(anna.post(f"{old}/rename", json={"name": "risk/2", "hash": fitted["hash"]}))

    shown = ok(anna.get(new))
    assert (shown["hash"], shown["authors"]) == (fitted["hash"], ["carl", "anna"])
    assert (shown["state"], shown["turn"]["what"]) == ("draft", "voided")
    assert [(line["action"], line["text"]) for line in shown["history"]] == [
        ("save", ""),
        ("attach", shown["evidence"][0]),
        ("submit", "Smaller."),
        ("rename_from", "psych"),
    ]
    assert ok(carl.get(f"{new}/card"))["performance"] == card["performance"] is not None
    assert not ok(carl.get(entry_path("psych@1")))["has_draft"]
    trail = audit.entries(service.workspace, action="rename")
    assert [line["subject"] for line in trail] == ["risk/2@draft", "psych@draft"]


def test_the_command_renames_a_draft_with_its_wildcards_and_frees_the_name(stocked, cli_of):
    seen = drafted(stocked, "ward", ["ward:*"], user="ann").review_hash
    assert "by ann" in cli_of.error("library rename ward Ward")
    assert cli_of.json("library rename ward Ward --hash", seen)["ref"] == "Ward@draft"
    make_dataset(stocked, "patient_id | date | code\nMRN40711 | 2020-01-01 | ward:7", name="ward")
    assert review.approve(stocked, "Ward", user="bob").codes == ("ward:7",)
    with pytest.raises(PhenoloopError, match="nothing named 'ward'"):
        library.get(stocked, "ward", or_draft=True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("anxiety", "already has"),
        ("mine", "already has"),
        ("psych", "belongs to a model"),
        ("Insomnia.", "differ only in case"),
        ("other@2", "means a version"),
    ],
)
def test_a_draft_takes_no_name_that_is_in_use(service, name, cause):
    before = drafted(service.workspace, "mine", CODES, user="carl")
    asked = service.client("carl").post(f"{entry_path('mine')}/rename", json={"name": name})
    assert cause in refusal(asked, 422)
    assert library.get_draft(service.workspace, "mine") == before


def test_versions_of_a_cohort_that_differ_only_in_features_say_so(service):
    for days in (-365, -90, -30):
        keys = PSYCH | {"name": "treated", "features": {"days": [days, -1]}}
        released(service.workspace, "treated", cohort_draft(service.workspace, keys).definition)
    address = f"{entry_path('treated@1')}/diff?since=treated@3"
    [change] = ok(service.client("vera").get(address))["changed"]
    assert change["what"] == "feature window"
    assert ("30" in change["before"], "365" in change["after"]) == (True, True)


def test_an_uploaded_file_of_labels_is_counted_and_not_kept(service):
    events = hospital_tables()["events"]
    has = pl.col("code").is_in(CONDITIONS["diabetes"]).any()
    labels = events.group_by("patient_id").agg(truth=has.cast(pl.Int8)).sort("patient_id")
    cases, cleo = labels["truth"].sum(), service.client("cleo")

    def upload(rows, **query):
        query = {"filename": "labels.csv", "dataset": "hospital"} | query
        address = f"{entry_path('diabetes@1')}/validations"
        return cleo.post(address, params=query, content=rows.write_csv())

    error = refusal(upload(labels), 422)
    assert "labels.csv" in error
    assert str(service.workspace.root) not in error
    assert ok(upload(labels, column="truth"))["sensitivity"]["estimate"] == 1
    missed = labels.with_columns(truth=pl.max_horizontal("truth", pl.row_index() < 200))
    ok(upload(missed, column="truth"))
    [kept] = ok(cleo.get(entry_path("diabetes@1")))["validations"]
    assert (kept["true_positives"], kept["false_negatives"]) == (
        cases,
        missed["truth"].sum() - cases,
    )
    assert list(service.workspace.root.rglob("labels.csv")) == []


def test_a_cohorts_codes_say_which_part_they_belong_to(service):
    keys = PSYCH | {"name": "parts", "exclude": [{"codes": [*CODES, "RxNorm:51272"]}]}
    drafted(service.workspace, "parts", cohort_draft(service.workspace, keys).definition)
    rows = ok(service.client("vera").get(entry_path("parts")))["accepted"]
    assert [(row["code"], row["role"]) for row in rows] == [
        ("RxNorm:36437", "index"),
        ("ICD9CM:401.9", "exclude[1]"),
        ("RxNorm:51272", "exclude[1]; outcome"),
    ]
