"""A deleted or merged patient leaves everything that was made from the dataset."""

from types import SimpleNamespace

import polars as pl
import pytest

from phenotype_lib import Phenoloop
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.dataset import all_patient_ids

GONE, MERGED, SURVIVOR = "MRN0007", "MRN0008", "MRN0009"
IDS = [f"MRN{n:04}" for n in range(200)]


@pytest.fixture
def ward(cli, tmp_path):
    events = [f"{id},2020-01-{1 + n % 28:02},dx,{'ab'[n % 2]}" for n, id in enumerate(IDS)]
    events += [f"{GONE},2020-01-05,dx,own", f"{GONE},2020-02-31,dx,a"]
    listed = [f"{id},2020-01-29,{n % 2}" for n, id in enumerate(IDS)]
    files = {
        "events.csv": ["patient_id,date,system,code", *events],
        "listed.csv": ["patient_id,index_date,label", *listed],
        "delete.csv": ["patient_id", GONE],
        "merge.csv": ["patient_id,merged_into", f"{MERGED},{SURVIVOR}"],
        "ward.yaml": [
            "name: ward",
            "dataset: hospital",
            "index: {table: listed.csv}",
            "prior_observation: 0",
            "features: {min_patients: 1}",
            "outcome: {table: listed.csv, column: label}",
        ],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    loop = Phenoloop(cli.workspace.root)
    loop.ingest(tmp_path / "events.csv", name="hospital")
    loop.build(tmp_path / "ward.yaml")
    edits = {"delete": tmp_path / "delete.csv", "merge": tmp_path / "merge.csv"}
    return SimpleNamespace(
        loop=loop,
        edit=lambda: loop.ingest(None, name="hospital", **edits),
        build=lambda **options: loop.build(tmp_path / "ward.yaml", **options),
    )


def traces(workspace):
    """The files that name the patients, but for the lists of the ids alone."""
    tables = (f for f in workspace.root.rglob("*.parquet") if f.stem not in ("edits", "ids"))
    texts = {f: pl.read_parquet(f).select(pl.selectors.string()).write_csv() for f in tables}
    texts |= {f: f.read_text() for f in workspace.root.glob("rejects/*")}
    return [f.name for f, text in texts.items() if any(w in text for w in (GONE, MERGED, "02-31"))]


def test_a_cohort_is_refused_until_it_is_built_without_them(cli, ward, tmp_path):
    ward.edit()
    assert "is stale" in cli.error("cohorts ward --out", tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))
    with pytest.raises(PhenoloopError, match="is stale"):
        ward.loop.curate("ward")
    assert cli.json("cohorts ward")["patients"] == 200
    labels = dict(ward.build().patients["patient_id", "label"].rows())
    assert set(IDS) - set(labels) == {GONE, MERGED}
    assert labels[SURVIVOR] == 1


@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_cleanup_leaves_nothing_of_them(cli, ward, rebuilt):
    ward.build(as_of="2020-01-29")
    ward.loop.curate("ward")
    assert len(traces(cli.workspace)) > 3
    ward.edit()
    if rebuilt:
        ward.build()
    planned = cli.json("cleanup --dry-run")
    assert cli.json("cleanup") == planned
    assert traces(cli.workspace) == []
    assert cli.json("cleanup") == {"revisions": 0, "files": 0, "bytes": 0}
    assert {id for ids in all_patient_ids(cli.workspace) for id in ids} == set(IDS)
    assert ward.build().patients.height == ward.build(as_of="2020-01-29").patients.height == 198


def test_rejected_rows_keep_only_their_place(cli, ward, tmp_path):
    ward.edit()
    assert not [name for name in traces(cli.workspace) if name.endswith(".csv")]
    report = ward.loop.ingest(tmp_path / "events.csv", name="hospital")
    rejects = pl.read_csv(report["rejects_file"])
    assert rejects["row"].to_list() == [9, 202, 203]
    assert rejects.select("patient_id", "date", "system", "code").count().row(0) == (0, 0, 0, 0)


def test_a_session_goes_on_with_the_new_build(cli, ward):
    session = ward.loop.curate("ward")
    session.decide({"action": "start", "concept": "odd", "codes": ["dx:b"]})
    before = session.decide({"action": "start", "concept": "rare", "codes": ["dx:own"]})
    ward.edit()
    cli.json("cleanup")
    for use in (session.view, lambda: ward.loop.resume(before["session"])):
        with pytest.raises(PhenoloopError, match="is stale"):
            use()
    ward.build()
    after = session.view()
    assert ward.loop.resume(before["session"]).view() == after
    patients = [{c["name"]: c["patients"] for c in view["concepts"]} for view in (before, after)]
    assert (patients[0]["odd"], patients[1]["odd"], after["step"]) == (100, 99, 2)
