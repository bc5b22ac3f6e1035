"""Building the library's cohorts over HTTP, and what the pages read of a dataset."""

import re

import polars as pl
import pytest

from phenotype_lib.authoring import builds
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import NotFoundError
from phenotype_lib.core.executor import SERIAL
from phenotype_lib.workspace import audit, locks
from tests.support.cohorts import PSYCH, contents, hospital_tables
from tests.support.events import make_dataset
from tests.support.library import built_here, defined
from tests.support.servers import wait_until
from tests.support.service import ok, refusal

BUILDS = "/api/v1/builds"


def start(client, ref, **keys):
    return client.post(BUILDS, json={"ref": ref, "dataset": "hospital"} | keys)


def reached(client, build, state):
    wait_until(lambda: ok(client.get(f"{BUILDS}/{build['id']}"))["state"] == state, state)
    return ok(client.get(f"{BUILDS}/{build['id']}"))


def test_builds_take_turns_hold_up_no_request_and_equal_that_of_a_file(service):
    workspace, carl, anna = service.workspace, service.client("carl"), service.client("anna")
    defined(workspace, "treated")
    with locks.hold(workspace, "cohort treated", busy=""):  # keeps the first from finishing
        first = ok(start(carl, "treated"))
        second = ok(start(carl, "treated@1", cohort="spare"))
        assert reached(carl, first, "running")["done_shards"] == 0
        assert ok(carl.get(f"{BUILDS}/{second['id']}"))["state"] == "waiting"
        assert "carl is already building" in refusal(start(anna, "treated"), 409)
        ok(carl.post("/api/v1/previews", json={"definition": PSYCH | {"dataset": "hospital"}}))
        ok(carl.get("/api/v1/library/anxiety/diagnostics?cohort=psych"))
        assert "Only carl" in refusal(anna.delete(f"{BUILDS}/{second['id']}"), 403)
        ok(carl.delete(f"{BUILDS}/{second['id']}"))
    done = reached(anna, first, "completed")
    assert (done["done_shards"], done["shards"], done["error"]) == (2, 2, None)
    assert contents(open_cohort(workspace, "treated")) == contents(open_cohort(workspace, "psych"))
    refusal(carl.delete(f"{BUILDS}/{first['id']}"), 409)
    refusal(carl.get("/api/v1/cohorts/spare"), 404)
    listed = ok(carl.get(BUILDS, params={"ref": "treated@1"}))["builds"]
    assert [each["state"] for each in listed] == ["cancelled", "completed"]
    [line] = audit.entries(workspace, action="build cohort", subject="treated")
    assert (line["user"], line["detail"]) == ("carl", {"used": "treated@1", "dataset": "hospital"})
    assert audit.entries(workspace, action="cancel build")[0]["subject"] == "spare"


def test_only_an_approved_cohort_is_built_and_never_over_another(service):
    workspace, carl = service.workspace, service.client("carl")
    defined(workspace, "unread", approved=False)
    defined(workspace, "women", include=[{"sex": "female"}])
    make_dataset(workspace, "patient_id | date | code\nMRN40711 | 2020-01-01 | x:1", name="ward")
    assert "not approved" in refusal(start(carl, "unread@draft"), 422)
    assert "Only a cohort" in refusal(start(carl, "anxiety"), 422)
    assert "no dataset" in refusal(start(carl, "women", dataset="other"), 404)
    assert "another definition" in refusal(start(carl, "women", cohort="psych"), 422)
    assert "patient's id" in refusal(start(carl, "women", cohort="like MRN40711"), 422)
    assert builds.list_builds(workspace, "women") == []

    assert built_here(workspace, "women")["state"] == "completed"
    assert "or dataset" in refusal(start(carl, "women", dataset="ward"), 422)
    defined(workspace, "women", include=[{"sex": "female"}, {"age": [40, None]}])
    assert built_here(workspace, "women@2")["state"] == "completed"
    assert open_cohort(workspace, "women").artefact.revision == 2


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("nobody", {"include": [{"codes": ["x:typo"]}]}, "(?s)is empty.*no event has x:typo"),
        ("same", {"outcome": {"codes": ["x:none"], "days": [1, 9]}}, "all labelled patients are 0"),
    ],
)
def test_a_failed_build_says_why_without_a_count(stocked, name, keys, cause):
    defined(stocked, name, **keys)
    build = built_here(stocked, name)
    assert build["state"] == "failed"
    assert re.search(cause, build["error"])
    assert "400" not in build["error"]


def test_a_cancelled_build_stops_after_the_shard_under_way_and_leaves_nothing(stocked):
    defined(stocked, "stopped")
    seen = []

    class Cancelling:
        def map(self, step, items, label):
            def watched(item):
                [build] = builds.list_builds(stocked, "stopped")
                seen.append(build["done_shards"])
                if build["done_shards"]:
                    builds.cancel_build(stocked, build["id"], user="adam", anyones=True)
                return step(item)

            return SERIAL.map(watched, items, label)

    before = set((stocked.root / "store/cohort").iterdir())
    assert built_here(stocked, "stopped", Cancelling())["state"] == "cancelled"
    assert seen == [0, 1]
    assert set((stocked.root / "store/cohort").iterdir()) == before
    with pytest.raises(NotFoundError):
        open_cohort(stocked, "stopped")


def test_a_build_whose_process_is_killed_has_crashed_and_blocks_no_other(service):
    workspace, carl = service.workspace, service.client("carl")
    defined(workspace, "killed")
    with locks.hold(workspace, "cohort killed", busy=""):
        build = ok(start(carl, "killed"))
        reached(carl, build, "running")
        service.app.state.builder.process.kill()
        reached(carl, build, "crashed")
    assert built_here(workspace, "killed")["state"] == "completed"


def test_events_are_counted_by_month(service):
    events, paul = hospital_tables()["events"], service.client("paul")

    def by_month(rows):
        months = rows.group_by(month=pl.col("date").str.head(7))
        counted = months.agg(patients=pl.col("patient_id").n_unique(), events=pl.len())
        return counted.sort("month").to_dicts()

    found = ok(paul.get("/api/v1/datasets/hospital/months"))
    assert found["months"] == by_month(events)
    assert found["systems"] == [
        {"system": system, "months": by_month(events.filter(pl.col("code").str.contains(system)))}
        for system in ("ICD9CM", "RxNorm")
    ]
    known = ok(paul.get("/api/v1/datasets/hospital/overview"))["known"]
    assert known == {"birth_date": 400, "sex": 400, "death_date": 0}


def test_a_month_or_year_of_few_patients_hides_their_many_events(service):
    rows = [(f"q{n}", "2020-01-05", "x:1") for n in range(34)]
    rows += [("q0", "2021-02-05", f"x:{n}") for n in range(500)]
    events = pl.DataFrame(rows, schema=["patient_id", "date", "code"], orient="row")
    make_dataset(service.workspace, events, name="intensive")
    found = ok(service.client("vera").get("/api/v1/datasets/intensive/months"))
    assert found["months"] == found["systems"][0]["months"]
    assert [tuple(month.values()) for month in found["months"]] == [
        ("2020-01", 30, 30),
        ("2021-02", None, None),
    ]
    for name, years in {"vera": [2020], "paul": [2020, 2021]}.items():
        report = ok(service.client(name).get("/api/v1/datasets/intensive"))
        assert [row["year"] for row in report["years"]] == years


def test_the_overview_has_each_load_and_the_cohorts_that_it_left_behind(service):
    workspace, head = service.workspace, "patient_id | date | code\n"
    make_dataset(workspace, head + "a | 2020-01-01 | x:1", name="clinic")
    defined(workspace, "all", index=None, features={}, outcome=None)
    with builds.requested(workspace, "all", dataset="clinic", user="carl") as build:
        builds.run_build(workspace, build["id"], SERIAL)
    later = "".join(f"b{n} | 2020-01-02 | x:1\n" for n in range(200)) + "c | soon | x:1"
    make_dataset(workspace, head + later, name="clinic", append=True)
    address = "/api/v1/datasets/clinic/overview"
    exact, gated = (ok(service.client(name).get(address)) for name in ("paul", "vera"))
    assert [load["added_events"] for load in exact["loads"]] == [200, 1]
    assert [list(each["loads"][0]["rejected_events"].values()) for each in (exact, gated)] == [
        [1],
        [None],
    ]
    [cohort] = gated["cohorts"]
    assert (cohort["cohort"], cohort["patients"], cohort["current"]) == ("all", None, False)
    make_dataset(workspace, head + later.replace("x:1", "x:2"), name="clinic", replace=True)
    loads = ok(service.client("vera").get(address))["loads"]
    assert [load["snapshot"] for load in loads] == [True, False, False]


def test_the_editors_search_has_the_datas_codes_first_and_no_rare_local_one(service):
    rows = [(f"q{n}", "ICD9CM:296.20") for n in range(23)] + [("q0", "ICD9CM:296.22")]
    rows += [(f"q{n}", "ICD9CM:311") for n in range(14)] + [("q0", "ward:depressive Mr Smith")]
    events = pl.DataFrame(rows, schema=["patient_id", "code"], orient="row")
    make_dataset(service.workspace, events, name="moods")

    def found(name):
        answer = service.client(name).get("/api/v1/datasets/moods/codes?text=depression")
        return [(m["code"], m.get("patients", m.get("data_codes"))) for m in ok(answer)["matches"]]

    family, own = ("ICD9CM:296.2*", 2), ["ICD9CM:296.20*", "ICD9CM:311*", "ICD9CM:296.22*"]
    exact, gated = found("cleo"), found("carl")
    assert exact[:4] == [family, *zip(own, [23, 14, 1], strict=True)]
    assert gated[:4] == [family, *zip(own, [20, 20, None], strict=True)]
    assert exact[4] == ("ward:depressive Mr Smith", 1)
    assert {patients for _, patients in gated[4:]} == {0}
    assert "Smith" not in str(gated)
