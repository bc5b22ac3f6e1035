"""Without the patient-level permission, no answer holds an exact or a small count."""

import polars as pl
import pytest

from phenotype_lib.workspace import Workspace
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_tables, make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted, released
from tests.support.service import ApiSession, add_staff, ok

RARE, TYPED = "ICD9CM:300.09", "ward:seen with Mrs Smith"


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """403 patients, of whom three have a rare diagnosis and one a clerk's remark for a code."""
    workspace, tables = Workspace(tmp_path_factory.mktemp("cells")), hospital_tables(403)
    index = tables["events"].filter(code=PSYCH["index"]["first"][0])
    day_before = (pl.col("date").str.to_date() - pl.duration(days=1)).cast(pl.String)
    extra = index.head(4).with_columns(date=day_before, code=pl.Series([RARE] * 3 + [TYPED]))
    make_dataset(workspace, pl.concat([tables["events"], extra]), patients=tables["patients"])
    make_cohort(workspace, **PSYCH)
    released(workspace, "anxiety", CONDITIONS["anxiety"])
    drafted(workspace, "anxiety", [*CONDITIONS["anxiety"], RARE])
    drafted(workspace, "rare", [RARE])
    add_staff(workspace)
    return workspace


def counts(value, counted=False):
    """Written apart from the gate, and wider: any number under a key that mentions people."""
    if isinstance(value, dict):
        words = ("patient", "event", "case", "people", "count")
        for key, item in value.items():
            yield from counts(item, counted or any(word in key for word in words))
    elif isinstance(value, list):
        for item in value:
            yield from counts(item, counted)
    elif counted and type(value) is int:
        yield value


def is_gated(value):
    return all(count == 0 or (count > 10 and count % 10 == 0) for count in counts(value))


@pytest.mark.parametrize(
    "path",
    [
        "cohorts",
        "cohorts/psych",
        "datasets",
        "datasets/hospital",
        "library/rare/impact?cohort=psych",
        "library/anxiety@draft/impact?cohort=psych",
        "library/anxiety@draft/diagnostics?cohort=psych",
        "library/anxiety@draft/diagnostics?dataset=hospital",
        "library/anxiety@1/drift?since=2013-01-01",
    ],
)
def test_reports_are_exact_with_the_permission_and_gated_for_an_admin(live_service, path):
    exact, gated = (ok(live_service.client(n).get(f"/api/v1/{path}")) for n in ("paul", "adam"))
    assert not is_gated(exact)
    assert is_gated(gated)


def test_a_models_card_is_gated(live_service):
    curator, reader = live_service.client("carl"), live_service.client("paul")
    ok(curator.post("/api/v1/cohorts/psych/models", json={}))
    assert not is_gated(ok(reader.get("/api/v1/library/psych/card")))
    assert is_gated(ok(curator.get("/api/v1/library/psych/card")))


@pytest.mark.parametrize(("name", "exact"), [("cleo", True), ("carl", False)])
def test_a_session_hides_small_counts_their_effects_and_rare_local_codes(live_service, name, exact):
    session = ApiSession(live_service.client(name))
    found = ok(session.client.get(f"{session.path}/search", params={"text": "ward:"}))
    assert ("Smith" in str(found)) == exact

    view = session.decide(action="start", concept="rare", codes=[RARE])
    [concept] = view["concepts"]
    assert concept["patients"] == (3 if exact else None)
    assert (concept["odds_ratio"] is not None) == exact
    assert is_gated(view) != exact

    session.decide(action="drop", concept="rare")
    view = session.decide(action="start", concept="anxiety", codes=CONDITIONS["anxiety"])
    while view["proposal"]["code"] != RARE:
        assert view["step"] < 100
        view = session.decide(action="skip", **view["proposal"]["subject"])
    assert (view["proposal"]["effect"] is not None) == exact
    assert (view["auc"] == round(view["auc"], 3)) != exact
    assert (
        "Smith" in str(session.decide(action="add", concept="anxiety", codes=["ward:*"]))
    ) == exact
