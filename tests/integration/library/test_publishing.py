"""The published folder: the round trip, tampering, and what must not leave."""

import json
import re
import shutil
import subprocess

import polars as pl
import pytest

from phenotype_lib import library, review
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.diagnostics import chart_review
from phenotype_lib.interchange.bundle import manifest_of, read_manifest
from phenotype_lib.interchange.importing import import_path
from phenotype_lib.library import CodeDecision, Concept, Rule
from phenotype_lib.models.card import card
from phenotype_lib.models.fitting import fit
from phenotype_lib.models.model import CODE, Input, Model
from phenotype_lib.models.saving import save_model
from phenotype_lib.publishing import publish
from phenotype_lib.scoring import score_cohort
from phenotype_lib.workspace import Workspace
from tests.support.cohorts import PSYCH, hospital_cohort, hospital_tables, make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted, hospital_library, released

DEPRESSION = "entries/depression/1/version.json"


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def other(tmp_path):
    return Workspace(tmp_path / "other")


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """A workspace with concepts, a rule, a model and a chart review, and its published folder."""
    folder = tmp_path_factory.mktemp("hospital")
    workspace = Workspace(folder / "workspace")
    hospital_library(workspace, 900)
    released(workspace, "depression", ["ICD9CM:311"])
    released(workspace, "depression", ["ICD9CM:311", "ICD9CM:296.2*"], notes="Wider")
    review.deprecate(workspace, "depression@1", user="bob", reason="Too narrow", release=True)
    anxiety = library.get(workspace, "anxiety").definition
    released(workspace, "Anxious women", Rule(all=(anxiety,), sex="F"), uses=("anxiety@1",))
    drafted(workspace, "unfinished", ["ICD9CM:401.9"])
    charts = folder / "charts.csv"
    chart_review.draw(workspace, "anxiety", out=charts, user="ann", cohort="psych", size=64)
    verdicts = pl.Series("verdict", ["no"] * 13 + ["yes"] * 51)
    pl.read_csv(charts).with_columns(verdicts).write_csv(charts)
    chart_review.read_verdicts(workspace, "anxiety", charts, user="ann")
    publish(workspace, folder / "site", user="ann", title="Ours", url="https://example.org/lib/")
    return workspace, folder / "site"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in files}


def everything(folder):
    return "\n".join([*contents(folder), *contents(folder).values()])


def test_another_site_gets_the_same_hashes_features_and_predictions(hospital, other):
    workspace, site = hospital
    import_path(other, site, user="cy")
    ours, theirs = (
        [
            (e.ref, e.hash, e.state, e.approver, e.provenance.decisions)
            for e in library.all_versions(w)
        ]
        for w in (workspace, other)
    )
    assert ours == theirs and len(ours) == 7
    hospital_cohort(other, 900, shards=3)
    for options in ({}, {"concepts": ["Anxious women", "depression"]}):
        here, there = (score_cohort(w, cohort="psych", **options) for w in (workspace, other))
        assert sorted(here.features.collect().rows()) == sorted(there.features.collect().rows())
        if not options:
            assert sorted(here.predictions.rows()) == sorted(there.predictions.rows())
    published = card(workspace, "psych", gate=other.gate)
    published["test_looks"]["total"] = None
    assert card(other, "psych", gate=other.gate) == published


def test_an_imported_library_publishes_the_same_files(hospital, other, site):
    import_path(other, hospital[1], user="cy")
    publish(other, site, user="cy", title="Ours", url="https://example.org/lib")
    assert contents(site) == contents(hospital[1])


def test_importing_twice_adds_nothing_and_a_clash_needs_a_prefix(hospital, other):
    site = hospital[1]
    released(other, "insomnia", ["ICD9CM:780.50"])
    with pytest.raises(PhenoloopError, match="different insomnia@1"):
        import_path(other, site, user="cy")
    assert len(library.list_entries(other)) == 1
    import_path(other, site, user="cy", prefix="ours/")
    assert "already had: 7" in import_path(other, site, user="cy", prefix="ours/").notices[0]
    assert "ours/insomnia@1" in library.get(other, "ours/psych").provenance.uses


def test_only_versions_and_listed_fields_leave(hospital):
    workspace, site = hospital
    text = everything(site)
    origin = library.get(workspace, "psych").provenance.origin
    assert not any(private in text for private in ("unfinished", str(workspace.root)))
    assert origin["dataset_hash"] not in text and not re.search(r"\bp\d+\b", text)
    suffixes = {name.rpartition(".")[2] for name in contents(site)} - {"gitattributes", "nojekyll"}
    assert suffixes == {"html", "css", "js", "json", "csv", "sql", "ris"}


def numbers(value, key=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else ((key, item) for item in value)
        return [pair for name, item in items for pair in numbers(item, name)]
    return [(key, value)] if type(value) in (int, float) else []


def test_every_published_count_is_hidden_or_rounded(hospital):
    versions = [json.loads(path.read_text()) for path in hospital[1].rglob("version.json")]
    found = numbers([[version["baseline"], version["evidence"]] for version in versions])
    not_of_patients = ("from_year", "codes", "earlier")
    counts = [value for key, value in found if type(value) is int and key not in not_of_patients]
    assert len(counts) > 30 and all(n == 0 or (n % 10 == 0 and n > 10) for n in counts)
    shares = ("mean_observed", "ppv")  # of rounded counts
    figures = [value for key, value in found if type(value) is float and key not in shares]
    assert figures and all(value == float(f"{value:.2g}") for value in figures)
    page = (hospital[1] / "entries/anxiety/1/index.html").read_text()
    assert ">60<" in page and ">83%<" in page  # 50 of 60, for 51 of 64


def test_a_second_release_changes_few_files_and_survives_git(workspace, other, site, tmp_path):
    def git(*words):
        settings = (
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.org",
            "-c",
            "core.autocrlf=true",
        )
        run = subprocess.run(["git", *settings, *words], cwd=site, check=True, capture_output=True)
        return run.stdout.decode()

    released(workspace, "depression", ["ICD9CM:311"])
    released(workspace, "asthma", ["ICD9CM:493.90"])
    publish(workspace, site, user="ann", title="Ours")
    (site / "README.md").write_text("our own")
    git("init"), git("add", "."), git("commit", "-m", "one")
    assert publish(workspace, site, user="bob")["changed_files"] == 0
    released(workspace, "depression", ["ICD9CM:311", "ICD9CM:300.4"])
    assert publish(workspace, site, user="bob")["new"] == ["depression@2"]
    assert git("diff", "--name-only").split() == [
        "bundle.json",
        "changelog.html",
        "entries/depression/1/index.html",
        "entries/depression/index.html",
        "index.html",
        "search.js",
    ]
    git("add", "."), git("commit", "-m", "two"), git("clone", ".", str(tmp_path / "clone"))
    assert len(import_path(other, tmp_path / "clone", user="cy").entries) == 3
    assert read_manifest(site).title == "Ours"


def rewritten(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def sealed_again(site, workspace):
    """With every file's hash, and the fingerprint, made to fit."""
    files = {path: (site / path).read_bytes() for path in read_manifest(site).files}
    manifest = manifest_of("Ours", "", library.all_versions(workspace), files)
    (site / "bundle.json").write_text(manifest.model_dump_json())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (DEPRESSION, '"ICD9CM:311"', '"ICD9CM:312"'),
        (DEPRESSION, '"approver": "bob"', '"approver": "eve"'),
        ("entries/psych/1/version.json", '"intercept": -', '"intercept": '),
        ("entries/depression/1/events.sql", ">= 1", ">= 2"),
        ("bundle.json", '"title": "Ours"', '"title": "Theirs"'),
        (DEPRESSION, None, None),
    ],
)
def test_a_changed_bundle_is_refused_whole(hospital, other, site, path, old, new):
    shutil.copytree(hospital[1], site)
    rewritten(site / path, old, new) if old else (site / path).unlink()
    with pytest.raises(PhenoloopError, match="changed after it was published"):
        import_path(other, site, user="cy")
    assert library.list_entries(other) == []


def test_a_bundle_that_was_sealed_again_fails_its_hashes_or_fingerprint(hospital, other, site):
    shutil.copytree(hospital[1], site)
    fingerprint = read_manifest(site).fingerprint
    rewritten(site / DEPRESSION, "Too narrow", "Just right")
    sealed_again(site, hospital[0])
    with pytest.raises(PhenoloopError, match="not the one that you gave"):
        import_path(other, site, user="cy", fingerprint=fingerprint)
    rewritten(site / DEPRESSION, '"threshold": 1', '"threshold": 2')
    sealed_again(site, hospital[0])
    with pytest.raises(PhenoloopError, match=r"definition in .* does not match its hash"):
        import_path(other, site, user="cy")


def test_a_bundle_names_no_file_outside_it_and_a_newer_format_is_refused(hospital, other, site):
    shutil.copytree(hospital[1], site)
    rewritten(site / "bundle.json", '"site.css"', '"../site.css"')
    with pytest.raises(PhenoloopError, match="damaged"):
        import_path(other, site, user="cy")
    rewritten(site / "bundle.json", '"format": 2', '"format": 3')
    with pytest.raises(PhenoloopError, match="newer Phenoloop"):
        import_path(other, site, user="cy")


def test_the_importing_site_is_shown_its_codes_that_the_list_lacks(workspace, other, site):
    make_dataset(workspace, pl.DataFrame({"patient_id": list("abcdefghijk"), "code": "lab:A1"}))
    released(workspace, "x", ["lab:A*", "ICD9CM:311"])
    publish(workspace, site, user="ann")
    make_dataset(other, "patient_id|code\np|lab:A1\np|lab:A2")
    assert import_path(other, site, user="cy").notices == [
        "'x': codes in your data match its patterns, and not its list: lab:A2.",
        "No dataset here has ICD9CM codes. They are used by 'x'.",
    ]


def test_rare_local_codes_and_datasets_names_stay_in(cli, workspace, site):
    released(workspace, "like 70003", ["ICD9CM:311"])
    codes = ["note:common"] * 11 + ["note:call Jo Smith", "note:ask Al Jones", "CPT4:99213"]
    events = pl.DataFrame({"patient_id": [f"{n + 70000}" for n in range(14)], "code": codes})
    make_dataset(workspace, events, names="code|name\nCPT4:99213|Licensed words")
    refused = CodeDecision("note:ask Al Jones", False, "Al is no case")
    released(workspace, "safe", ["note:common", "CPT4:99213"], decisions=(refused,))
    released(workspace, "rare", ["note:c*"])
    shown = cli.json("library preview safe")
    assert {
        each["code"]: (each["patients"], each["published"]) for each in shown["data_codes"]
    } == {
        "CPT4:99213": (1, True),
        "note:common": (11, True),
        "note:ask Al Jones": (1, False),
    }
    assert "will hold it back" in cli.run("library preview rare").stdout
    result = cli.json("library publish", site)
    named, rare = result["held_back"]
    assert "70003" not in str(result) and "patient's id" in named["reasons"][0]
    assert rare["ref"] == "rare@1"
    assert not re.search("Smith|Jones|Al is|70003|Licensed", everything(site))
    assert cli.json("library publish", site, "--allow", "like 70003@1")["new"] == []
    export = f"library export rare --format csv --out {site.parent / 'rare.csv'}"
    assert "held back" in cli.error(export)
    assert "Do not share" in cli.json(f"{export} --allow")["notices"][0]
    assert cli.json("library publish --allow rare@1", site)["new"] == ["rare@1"]
    assert cli.json("library publish", site)["changed_files"] == 0
    assert "Do not share" not in str(cli.json(export))


def test_a_weight_that_rests_on_a_few_patients_holds_its_model_back(workspace, site, monkeypatch):
    tables = hospital_tables(200)
    starts = tables["events"].filter(code="RxNorm:36437").head(8)
    day_before = pl.col("date").str.to_date().dt.offset_by("-1d").cast(pl.String)
    rare = starts.with_columns(day_before, code=pl.lit("ICD9CM:333.4"))
    make_dataset(workspace, pl.concat([tables["events"], rare]))
    make_cohort(workspace, **PSYCH)
    released(workspace, "chorea", ["ICD9CM:333.4"])
    fit(workspace, cohort="psych", user="ann")
    review.approve(workspace, "psych", user="bob")
    [held] = publish(workspace, site, user="ann")["held_back"]
    assert held["ref"] == "psych@1" and "its weight for chorea" in held["reasons"][0]
    monkeypatch.setenv("PHENOLOOP_MIN_CELL", "2")
    assert publish(Workspace(workspace.root), site, user="ann")["new"] == ["psych@1"]


def test_publishing_harms_nothing_that_is_there(cli, workspace, other, site):
    assert "no version to publish" in cli.error("library publish", site)
    released(workspace, "x", Concept(("ICD9CM:311",)))
    assert "holds the workspace" in cli.error("library publish", workspace.root.parent)
    site.mkdir()
    (site / "index.html").write_text("someone's page")
    assert "would be overwritten" in cli.error("library publish", site)
    assert contents(site) == {"index.html": "someone's page"}
    (site / "index.html").unlink()
    released(other, "x", ["ICD9CM:300.4"])
    publish(other, site, user="cy")
    assert "never changed or removed" in cli.error("library publish", site)


def test_odd_text_and_a_numeric_model_go_round(workspace, other, site):
    events = hospital_tables(200)["events"]
    make_dataset(workspace, events)
    ids = events["patient_id"].unique().sort()
    cohort = make_cohort(workspace, labels=pl.DataFrame({"patient_id": ids, "label": range(200)}))
    inputs = (Input(CODE, "ICD9CM:311", 0.0), Input(CODE, "ICD9CM:300.02", -1e-7, note="agreed"))
    model = Model("elicited", "numeric", 99.5, inputs, residual_sd=3.0)
    save_model(
        workspace, name="stay", model=model, cohort=cohort, user="ann", standard_errors=[1, 2]
    )
    review.approve(workspace, "stay", user="bob", release=True)
    odd = "\xa0no\xa0break\u2028line \x0b \u202e 😀"
    decisions = (CodeDecision("ICD9CM:311", True, odd),)
    released(workspace, "抑郁 / ../x", ["ICD9CM:311"], notes=odd, decisions=decisions)
    released(workspace, "spaced", ["lab:a  b"], origin={"file": "list.csv"})
    assert publish(workspace, site, user="ann")["versions"] == 3
    assert "R²" in (site / "entries/stay/index.html").read_text()
    assert len(list(site.rglob("valueset.json"))) == 1  # FHIR has no code with two spaces
    back = import_path(other, site, user="cy").entries
    assert [e.hash for e in back] == [e.hash for e in library.all_versions(workspace)]
    assert back[-1].provenance.notes == odd
