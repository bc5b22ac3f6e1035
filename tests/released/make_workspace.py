"""Run by a released version: fills a workspace as its users would, and notes what it answered.

It uses the released commands and Python API alone, so it never changes with today's code.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from click.testing import CliRunner

import phenotype_lib
from phenotype_flows.pipeline import run_pipeline
from phenotype_lib.demo.generate import generate_events
from phenotype_services.cli.main import phenoloop

COHORT = """
name: psych
dataset: hospital
index: {first: [RxNorm:36437, RxNorm:4493]}
prior_observation: 0
include:
  - {age: [18, null]}
  - name: seen before
    any: [{codes: ["ICD9CM:296.2*", "ICD9CM:296.3*", ICD9CM:311]}, {concept: anxiety, min_count: 2}]
exclude:
  - {sex: M, codes: ["ICD9CM:295*"], days: [-365, 0]}
features: {days: [-730, -1], covariates: [age, sex]}
outcome: {codes: [RxNorm:51272, RxNorm:61381], days: [1, 365]}
"""
MAPPING = """
patient_id: patient_id
events: {file: EVENTS, date: date, code: code, system: {column: system}}
patients: {file: patients.csv, birth_date: born, sex: sex}
"""
CONCEPTS = """concept,code,threshold,unit,reason
anxiety,ICD9CM:300.0*,,,the whole family
obesity,ICD9CM:278.0*,2,,
insomnia,ICD9CM:780.52,2,events,
insomnia,ICD9CM:327.0*,,,
"""
RULES = """
- name: anxious and sleepless
  all:
    - anxiety
    - {any: [insomnia, obesity], days: [-365, -1]}
  notes: Two complaints.
- {name: slim women, none: [obesity], age: [30, null], sex: female}
"""
DRUG_MAP = "ndc,rxcui\n00000000011,2551\n00000000022,2551\n00000000033,2551\n00000000033,3264\n"
DISPENSED = ("00000000011", "00000000022", "00000000033", "00000000044")
PHARMACY = "{name: filled, dataset: pharmacy, prior_observation: 0, index: {first: [RxNorm:2551]}}"


def main(folder):
    root = folder / "workspace"
    loop = phenotype_lib.Phenoloop(root, user="ann")

    def command(*words, workspace=root):
        words = ["--workspace", str(workspace), *map(str, words), "--json"]
        result = CliRunner().invoke(phenoloop, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def written(name, text):
        (folder / name).write_text(text)
        return folder / name

    load_hospital(loop, folder, written)
    loop.approve(*loop.import_concepts(written("concepts.csv", CONCEPTS)))
    loop.approve(*loop.import_concepts(written("rules.yaml", RULES)))
    cohort = loop.build(written("cohort.yaml", COHORT))
    loop.fit("psych")
    loop.approve("psych")
    sessions = [curate(loop), elicit(loop)]
    loop.approve("elicited")
    command("library", "edit", "obesity", "--reject", "ICD9CM:278.02", "--reason", "overweight")
    loop.approve("obesity")
    command("library", "deprecate", "obesity@1", "--reason", "too wide")
    command("library", "edit", "insomnia", "--add", "ICD9CM:307.42", "--notes", "persistent too")
    command("library", "submit", "insomnia")
    pipeline = written("nightly.yaml", "{cohort: cohort.yaml, model: psych, out: scores}")
    run_pipeline(loop.workspace, pipeline)
    command("library", "publish", folder / "site", "--allow", "elicited@1", "--allow", "psych@1")
    command("users", "add", "bo", "--role", "approver", "--patient-level", "--no-password")
    token = command("tokens", "create", "bo")["token"]
    command("backup", folder / "backup")

    cohort.patients.write_parquet(folder / "patients.parquet")
    cohort.counts.write_parquet(folder / "counts.parquet")
    for model in ("psych", "elicited"):
        scores = loop.apply("psych", model=model)
        scores.predictions.write_parquet(folder / f"{model}-predictions.parquet")
        scores.features.write_parquet(folder / f"{model}-features.parquet")
    names = loop.library()["name"].unique()
    refs = ["obesity@1", "insomnia@draft", "panic@draft", *(n for n in names if n != "panic")]
    answers = {
        "code": phenotype_lib.__file__,
        "datasets": command("datasets"),
        "cohort": cohort.summary,
        "entries": {ref: loop.show(ref) for ref in refs},
        "cards": {model: command("library", "card", model) for model in ("psych", "elicited")},
        "sessions": [session.view() for session in sessions],
        "runs": command("runs"),
        "users": command("users", "list"),
        "token": token,
    }
    fill_pharmacy(folder, command, written)
    written("answers.json", json.dumps(answers, default=str))


def load_hospital(loop, folder, written):
    """Two loads, the second of which is appended."""
    events = generate_events(patients=1500)
    ids, rng = events["patient_id"].unique().sort(), np.random.default_rng(0)
    born = [f"{year}-03-01" for year in rng.integers(1940, 2000, len(ids))]
    patients = {"patient_id": ids, "born": born, "sex": rng.choice(["F", "M"], len(ids))}
    pl.DataFrame(patients).write_csv(folder / "patients.csv")
    day = pl.col("date").cast(pl.Date)
    for number, part in enumerate((day <= day.quantile(0.8), day > day.quantile(0.8))):
        events.filter(part).write_csv(folder / f"{number}.csv")
        mapping = written(f"{number}.yaml", MAPPING.replace("EVENTS", f"{number}.csv"))
        loop.ingest(mapping, name="hospital", append=bool(number), shards=2)


def fill_pharmacy(folder, command, written):
    """Another workspace, with packages that a drug map rolls up: one is a combination, and one
    is in no map. A second load is appended."""
    root, rng = folder / "pharmacy", np.random.default_rng(1)
    command("vocab", "add", written("drugs.csv", DRUG_MAP), workspace=root)
    events = pl.DataFrame(
        {
            "patient_id": [f"p{n}" for n in rng.integers(0, 200, 3000)],
            "date": np.datetime64("2020-01-01") + np.arange(3000) // 20,
            "system": "NDC",
            "code": rng.choice(DISPENSED, 3000),
        }
    )
    events.write_parquet(folder / "dispensed.parquet")
    loop = phenotype_lib.Phenoloop(root, user="ann")
    loop.ingest(events[:2000], name="pharmacy", shards=2)
    loop.ingest(events[2000:], name="pharmacy", append=True)
    loop.build(written("filled.yaml", PHARMACY)).counts.write_parquet(folder / "filled.parquet")


def curate(loop):
    """Left open, after verdicts on codes and on families, and an undo."""
    session = loop.curate("psych")
    session.decide({"action": "start", "concept": "panic", "codes": ["ICD9CM:300.00"]})
    session.decide({"action": "accept", "concept": "panic", "family": "ICD9CM:300.0"})
    session.decide({"action": "reject", "concept": "panic", "family": "ICD9CM:278.0"})
    view = session.view()
    for action in ("accept", "reject", "skip", "accept"):
        view = session.decide({"action": action, "reason": "why", **view["proposal"]["subject"]})
    session.decide({"action": "undo"})
    session.decide({"action": "pin", "concept": "panic", "threshold": 2})
    session.save()
    return session


def elicit(loop):
    session = loop.elicit("psych", features=40)
    replies = ("raises", "lowers", "not_relevant", "dont_know")
    asked = zip(session.view()["questions"], replies, strict=False)
    answers = [{"feature": question["feature"], "answer": reply} for question, reply in asked]
    session.decide({"action": "answer", "answers": answers})
    session.save(options={"name": "elicited"})
    return session


if __name__ == "__main__":
    main(Path(sys.argv[1]))
