"""Questions on many codes at once: families, drugs by ingredient, and the closing tree."""

import polars as pl
import pytest

from phenotype_lib import Phenoloop, library
from phenotype_lib.core.errors import PhenoloopError
from tests.integration.curation.test_commands import typed
from tests.integration.curation.test_session import verdicts, with_codes
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset

HEART = [f"ICD9CM:428.{digits}" for digits in ("0", "20", "22", "23")]
INSULINS = ["drug:INSULIN LISPRO 100 UNIT/ML SC", "drug:Lantus", "drug:insulin glargine 10 ml"]


@pytest.fixture
def loop(workspace):
    return Phenoloop(workspace.root, user="ann")


@pytest.fixture
def session(workspace, loop):
    with_codes(workspace, [*HEART, "ICD9CM:710.0"])
    return loop.curate("psych", concepts=[{"concept": "heart failure", "codes": HEART[:2]}])


def accepted(view):
    return {code for code, verdict in verdicts(view).items() if verdict == "accepted"}


def test_a_family_shows_every_code_that_its_answer_covers_and_some_can_be_unticked(
    workspace, session
):
    family, unticked = session.view()["proposal"]["family"], [HEART[2], "ICD9CM:428.43"]
    with pytest.raises(PhenoloopError, match="not an undecided code"):
        session.decide({"action": "accept", **family["subject"], "unticked": ["ICD9CM:710.0"]})
    view = session.decide({"action": "accept", **family["subject"], "unticked": unticked})
    shown = {member["code"] for member in family["members"]}
    assert verdicts(view) == dict.fromkeys(shown, "accepted") | dict.fromkeys(unticked, "rejected")
    assert view["concepts"][0]["asked"] == 1
    session.save()
    draft = library.get_draft(workspace, "heart failure")
    assert set(draft.codes) == shown - {*unticked}
    assert not any("all of" in decision.reason for decision in draft.provenance.decisions)


def test_a_split_family_gives_way_to_smaller_ones(session):
    assert session.view()["proposal"]["family"]["code"] == "ICD9CM:428"
    view = session.decide({"action": "split", "concept": "heart failure", "family": "ICD9CM:428"})
    family = view["proposal"]["family"]
    assert list(verdicts(view)) == HEART[:2]
    assert not family["offered"] or family["code"].startswith("ICD9CM:428.")


def test_the_tree_leaves_nothing_undecided_in_either_version(workspace, loop, session):
    def undecided():
        branches = session.query("tree", {"concept": "heart failure"})
        members = (member for branch in branches for member in branch["members"])
        return {m["code"]: m["ticked"] for m in members if m["ticked"] is not None}

    ticks = undecided()
    assert ticks["ICD9CM:428.22"] is ticks["ICD10CM:I50.20"] is True
    assert {"ICD9CM:428.43", "ICD10CM:I50.84"} <= ticks.keys()
    assert "ICD9CM:710.0" not in ticks
    codes, unticked = ([c for c in ticks if ticks[c] is ticked] for ticked in (True, False))
    settle = {"action": "settle", "concept": "heart failure", "codes": codes, "unticked": unticked}
    view = session.decide(settle)
    assert undecided() == {}
    assert verdicts(view) == verdicts(loop.resume(view["session"]).view())
    session.save()
    assert set(library.get_draft(workspace, "heart failure").codes) == {*HEART[:2], *codes}


def test_orders_are_asked_by_ingredient_or_class_and_saved_as_they_were_typed(workspace, loop):
    others = ["drug:furosemide 40 mg", "drug:LASIX", "lab:insulin", "lab:height", "lab:weight"]
    cohort = with_codes(workspace, [*INSULINS, *others])
    session = loop.curate("psych", concepts=[{"concept": "insulin", "codes": INSULINS[:1]}])
    view = session.view()
    while view["proposal"]["code"] not in INSULINS:
        view = session.decide({"action": "skip", **view["proposal"]["subject"]})
    for _ in range(2):
        if accepted(view) != {*INSULINS}:
            view = session.decide({"action": "accept", **view["proposal"]["family"]["subject"]})
    session.save()
    assert set(library.get_draft(workspace, "insulin").codes) == {*INSULINS}
    assert set(cohort.dataset.codes()["code"]) == {*INSULINS, *others}


def test_a_caller_who_is_not_shown_a_rare_order_does_not_answer_on_it(workspace, loop):
    from phenotype_services.web.api.session_gate import coarsened, withhold_reasons_and_effect
    from phenotype_services.web.small_cell_suppression import covered_for

    sizes = {"drug:lasix": 30, "drug:lasix 40 mg": 20, "drug:lasix for Jo Bloggs": 1}
    rows = [(str(patient), code) for code, size in sizes.items() for patient in range(size)]
    make_dataset(workspace, pl.DataFrame(rows, schema=["patient_id", "code"], orient="row"))
    make_cohort(workspace)
    view = loop.curate("psych", concepts=[{"concept": "x", "codes": ["drug:lasix"]}]).view()
    assert "Bloggs" in str(view)
    with covered_for(workspace, None):
        withhold_reasons_and_effect(view)
        shown = coarsened(view)
    assert "Bloggs" not in str(shown)
    assert shown["proposal"]["family"]["subject"]["codes"] == ["drug:lasix 40 mg"]


def test_the_terminal_unticks_and_settles(workspace, session, cli, ray_runtime):
    keys = typed("o 1-2", "t", "1", "ok", "t", "q")
    shown = cli.run(f"curate psych --resume {session.record.id}", input=keys).stdout
    assert "Take its whole family? Heart failure" in shown
    assert "Every code around this concept is decided." in shown
    said = verdicts(session.view())
    assert [said[f"ICD9CM:428.{n}"] for n in (1, 2, 21)] == ["rejected", "rejected", "accepted"]
    assert said["ICD10CM:I50.22"] == "accepted"
