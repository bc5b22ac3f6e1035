"""`curate` through scripted input and a real terminal, and `simulate`."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from phenotype_lib import library
from phenotype_lib.session import log
from tests.support.cohorts import CONDITIONS, hospital_cohort
from tests.support.library import released


def typed(*lines):
    return "".join(f"{line}\n" for line in lines)


@pytest.fixture
def truth(workspace, tmp_path):
    hospital_cohort(workspace)
    rows = [
        f"{n},{code},{int(code == codes[0])}" for n, codes in CONDITIONS.items() for code in codes
    ]
    (tmp_path / "truth.csv").write_text(typed("concept,code,seed", *rows))
    return tmp_path / "truth.csv"


def test_every_action_of_the_terminal(workspace, cli, ray_runtime):
    hospital_cohort(workspace)
    script = typed(
        *("what", "c anxiety", "generalized", "1"),
        *("a the same illness", "r", "u", "s", "g sleep"),
        *("h insomnia", "1", "h rxnorm:39993", "p two", "p 2", "l", "n", "k"),
        *("e changed my mind", "4", "i", "r", "d For review."),
    )
    shown = cli.run("curate psych", input=script).stdout
    for text in ("Type a key", "Generalized anxiety disorder (ICD9CM:300.02)", "of them new",
                 "validation AUC", "is a whole number", "threshold pinned", "The GEMs link it",
                 "phenoloop library approve anxiety"):  # fmt: skip
        assert text in shown
    (record,) = log.find_sessions(workspace)
    assert [entry.decision["action"] for entry in log.read_log(workspace, record.id)] == [
        *("start", "accept", "reject", "undo", "skip", "give", "add", "add", "pin", "focus"),
        *("drop", "accept", "carry_over", "reject"),
    ]
    draft = library.get(workspace, "anxiety@draft")
    assert (draft.definition.least, draft.provenance.notes) == (2, "For review.")
    assert {"the same illness", "changed my mind"} <= {d.reason for d in draft.provenance.decisions}


def test_the_command_resumes_unless_it_is_given_other_settings(workspace, cli, ray_runtime):
    hospital_cohort(workspace)
    released(workspace, "diabetes", CONDITIONS["diabetes"][:1])
    first = cli.json("curate psych", input=typed("c", "", "1", "", "f"))
    assert len(first["concepts"]) == 1
    assert cli.json("curate psych", input="") == first
    other = cli.json("curate psych --from diabetes", input=typed("q"))
    assert other["concepts"][0]["based_on"] == "diabetes@1"
    shown = cli.run("curate psych --new", input=typed("c diabetes", "", "c diabetes@1")).stdout
    assert "The library has diabetes@1" in shown
    assert "Does this belong to diabetes?" in shown
    assert "keeps its settings" in cli.error("curate psych --k 9 --resume", first["session"])


def test_a_closed_terminal_loses_no_answer(workspace):
    hospital_cohort(workspace)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "phenotype_services.cli.main", "curate", "psych"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(
        [*command, "--workspace", workspace.root], **streams, env=os.environ | {"COLUMNS": "80"}
    ) as process:
        os.close(theirs)
        try:
            for awaited, line in [
                ("quit", "c anxiety"),
                ("cancel", "1"),
                ("belong", "a"),
                ("belong", ""),
            ]:
                seen = b""
                while awaited.encode() not in seen:
                    seen += os.read(ours, 4096)
                assert max(map(len, seen.decode(errors="ignore").splitlines())) <= 80
                os.write(ours, typed(line).encode())
        finally:
            process.send_signal(signal.SIGHUP)
            os.close(ours)
    (record,) = log.find_sessions(workspace)
    assert [e.decision["action"] for e in log.read_log(workspace, record.id)] == ["start", "accept"]


def test_simulate_prints_the_fixed_figures(cli, truth):
    figures = cli.json("simulate psych --restarts 2 --truth", truth)
    assert (figures["concept_accuracy"], figures["concept_recall"], figures["accepted"]) == (
        1,
        1,
        7,
    )
    assert figures["auc"] > 0.65
    assert figures["downstream_accuracy"] > 0.55
    assert figures["ms_per_proposal"] > 0
    assert (
        "concept recall" in cli.run("simulate psych --restarts 1 --families --truth", truth).stdout
    )


def test_simulate_names_what_it_cannot_use(cli, truth):
    assert "add-all" in cli.error("simulate psych --strategy best --truth", truth)
    truth.write_text(typed("concept,code", "gout,ICD10CM:M10*"))
    assert "no patient of the cohort has any code of 'gout'" in cli.error(
        "simulate psych --truth", truth
    )


def test_the_nhds_benchmark_meets_its_targets(cli, public_data):
    source = public_data / "nhds2010" / "benchmark"
    cli.json("ingest --name nhds", source / "events.csv")
    cli.json("build", source / "cohort.yaml")
    figures = cli.json("simulate nhds --restarts 4 --truth", source / "truth.csv")
    assert figures["concept_recall"] >= 0.9
    assert figures["accepted"] >= 130
