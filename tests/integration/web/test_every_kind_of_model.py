"""Every way of scoring gives one answer, for every kind of model."""

import io
from itertools import product

import polars as pl
import pytest

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.cohort import open_cohort
from phenotype_lib.library import Concept, Rule
from phenotype_lib.models.estimator import estimator_of, histories
from phenotype_lib.models.model import Model
from phenotype_lib.workspace import Workspace
from tests.conftest import Command
from tests.support.cohorts import CONDITIONS, INDEX_CODE, PSYCH, hospital_tables
from tests.support.events import event_table, make_dataset
from tests.support.library import released
from tests.support.models import written
from tests.support.service import add_staff, as_batch, ok, serving

TABLES = hospital_tables(90)
EVENTS = {"dated": TABLES["events"], "undated": TABLES["events"].drop("date")}
INDEX_DATES = TABLES["events"].filter(code=INDEX_CODE).select("patient_id", index_date="date")
SETTINGS = {
    "event": {"index": PSYCH["index"], "features": PSYCH["features"]},
    "listed": {"index": {"table": INDEX_DATES}, "features": PSYCH["features"]},
    "unindexed": {"features": {"min_patients": 2}},
    "undated": {"features": {"min_patients": 2}},
}
KINDS = list(product(SETTINGS, ("c2y", "elicited"), ("binary", "numeric")))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("kinds"))
    for name, events in EVENTS.items():
        make_dataset(workspace, events, name=name, patients=TABLES["patients"], shards=2)
    anxiety, insomnia, diabetes = (tuple(codes) for codes in CONDITIONS.values())
    released(workspace, "anxious", Concept(anxiety, 2))
    released(workspace, "alone", Rule(all=(Concept(insomnia),), none=(Concept(diabetes),), sex="F"))
    released(workspace, "old", Rule(any=(Concept(diabetes),), age=(50, None)))
    released(workspace, "lately", Rule(all=(Concept(insomnia),), days=(-120, -1)))
    add_staff(workspace)
    with serving(workspace) as started:
        yield started


def labels(outcome):
    anxious = pl.col("code").is_in(CONDITIONS["anxiety"]).sum()
    counted = TABLES["events"].group_by("patient_id", maintain_order=True).agg(label=anxious)
    noisy = pl.col("label") + pl.int_range(pl.len()) % 3
    return counted.with_columns(label=noisy if outcome == "numeric" else (noisy > 1).cast(int))


def made(loop, setting, kind, outcome):
    """An approved model and its cohort, both under the name that is returned."""
    name, spec, dated = f"{setting}-{kind}-{outcome}", SETTINGS[setting], setting != "undated"
    features = spec["features"] | {"covariates": ["age", "sex"] if dated else ["sex"]}
    table = {"table": labels(outcome), "type": outcome}
    dataset = "dated" if dated else "undated"
    loop.build(spec | {"name": name, "dataset": dataset, "features": features, "outcome": table})
    concepts = ["anxious", "alone", *["old"] * dated, *["lately"] * ("index" in spec)]
    if kind == "c2y":
        loop.fit(name, concepts=concepts)
    else:
        loop.elicit(name, concepts=concepts).save()
    review.approve(loop.workspace, name, user="anna")
    model = Model.of(library.get(loop.workspace, name))
    assert (model.kind, model.outcome) == (kind, outcome)
    assert (model.setting.index is not None) == ("index" in spec)
    weighted = {each.name for each in model.inputs if each.weight}
    assert weighted >= {*concepts, *features["covariates"]}
    assert bool(model.of_kind("code")) == (kind == "elicited")
    return name


@pytest.mark.parametrize(("setting", "kind", "outcome"), KINDS)
def test_apply_score_explain_the_api_and_the_estimator_agree(
    service, tmp_path, setting, kind, outcome
):
    workspace, client = service.workspace, service.client("paul")
    loop, cli = Phenoloop(workspace.root), Command(workspace)
    name = made(loop, setting, kind, outcome)
    column = "probability" if outcome == "binary" else "prediction"

    def values(rows):
        rows = rows.to_dicts() if isinstance(rows, pl.DataFrame) else rows
        return {row["patient_id"]: row[column] for row in rows}

    cli.json("apply", name, "--out", tmp_path)
    applied = values(written(tmp_path))
    assert len(applied) == 90 and len(set(applied.values())) > 4

    events = event_table(EVENTS["undated" if setting == "undated" else "dated"])
    people = TABLES["patients"]
    people = people.join(INDEX_DATES, on="patient_id") if setting == "listed" else people
    assert values(loop.score(events, model=name, patients=people)) == applied

    known, pinned = (
        people.rows_by_key("patient_id", named=True, unique=True),
        {"model": f"{name}@1"},
    )
    batch = [each | known[each["patient_id"]] for each in as_batch(events)]
    assert (
        values(ok(client.post("/api/v1/scores", json=pinned | {"patients": batch}))["results"])
        == applied
    )
    file = client.post(f"/api/v1/cohorts/{name}/predictions", json=pinned).content
    assert values(pl.read_parquet(io.BytesIO(file))) == applied

    asked = pinned | {"patient_id": "p1"}
    explained = [ok(client.post(f"/api/v1/cohorts/{name}/explanations", json=asked))]
    explained.append(cli.json("explain", name, "p2"))
    assert values(explained) == {key: applied[key] for key in ("p1", "p2")}

    samples, estimator = histories(open_cohort(workspace, name)), estimator_of(workspace, name)

    def predicted():
        found = (
            estimator.predict_proba(samples)[:, 1]
            if outcome == "binary"
            else estimator.predict(samples)
        )
        return dict(zip(samples["patient_id"], found, strict=True))

    assert predicted() == pytest.approx(applied, abs=1e-12)
    if kind == "c2y":
        training = samples.filter(split="train")
        estimator.fit(training, training["label"])
        assert predicted() == pytest.approx(applied, abs=1e-8)
