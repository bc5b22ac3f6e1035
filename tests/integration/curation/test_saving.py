"""A session saves what it showed, and over nothing that it has not seen."""

import random
from contextlib import suppress

import polars as pl
import pytest

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.core.errors import ConflictError, PhenoloopError
from phenotype_lib.criteria.wording import beside_codes
from phenotype_lib.library import DraftConflictError
from phenotype_lib.library.editing import edit
from phenotype_lib.session import log
from tests.integration.curation.test_commands import typed
from tests.integration.curation.test_session import verdicts, with_codes
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted, released

HEART = [f"ICD9CM:428.{digits}" for digits in ("0", "20", "22", "23", "30", "32")]
A, B, C, D = OTHERS = [f"ICD9CM:{n}.0" for n in range(710, 714)]
FAMILY = {"action": "accept", "concept": "x", "family": "ICD9CM:428"}


@pytest.fixture
def loop(workspace):
    with_codes(workspace, [*HEART, *OTHERS])
    return Phenoloop(workspace.root, user="ann")


def begun(loop, *codes):
    return loop.curate("psych", concepts=[{"concept": "x", "codes": list(codes)}])


def add(session, *codes, **more):
    return session.decide({"action": "add", "concept": "x", "codes": list(codes), **more})


def saved(workspace, session, name="x"):
    """The draft's verdicts, once it is in review."""
    session.save()
    entry = review.submit(workspace, name, user="ann")
    return dict.fromkeys(entry.codes, "accepted") | dict.fromkeys(
        entry.provenance.rejected, "rejected"
    )


@pytest.mark.parametrize(
    "decision", [FAMILY, {"action": "add", "concept": "x", "codes": ["ICD9CM:428*"]}]
)
def test_codes_that_the_data_lacks_are_shown_and_can_be_rejected(workspace, loop, decision):
    session = begun(loop, HEART[0])
    view = session.decide(decision, request_id="once")
    assert session.decide(decision, request_id="once") == view
    assert verdicts(view)["ICD9CM:428.43"] == "accepted"
    session.decide({"action": "accept", "concept": "x", "code": HEART[-1], "reason": "its own"})
    view = session.decide({"action": "reject", "concept": "x", "code": "ICD9CM:428.43"})
    assert (
        saved(workspace, session) == verdicts(view) == verdicts(loop.resume(view["session"]).view())
    )
    draft = library.get_draft(workspace, "x")
    assert len(draft.codes) == view["concepts"][0]["accepted_codes"]
    assert [d.code for d in draft.provenance.decisions if d.reason == "its own"] == [HEART[-1]]


def test_a_seed_pattern_and_a_family_say_what_they_cover(workspace, loop):
    session = begun(loop, "ICD9CM:428.2*")
    view = session.view()
    assert verdicts(view)["ICD9CM:428.21"] == "accepted"
    session = begun(loop, *HEART[:2])
    family = session.view()["proposal"]["family"]
    view = session.decide({"action": "accept", **family["subject"]})
    assert len(verdicts(view)) == 2 + family["open_codes"] + family["absent_codes"]
    assert verdicts(view)["ICD9CM:428.21"] == "accepted"


def test_a_logged_family_answer_that_names_no_absent_codes_shows_and_saves_them(workspace, loop):
    session = begun(loop, HEART[0])
    entry = log.LogEntry(
        1, "stored", FAMILY | {"codes": HEART[1:]}, "ann", "2024-01-01T00:00:00+00:00"
    )
    log.append(workspace, session.record.id, entry)
    assert saved(workspace, session) == verdicts(session.view())
    assert {*HEART, "ICD9CM:428.43"} < set(library.get_draft(workspace, "x").codes)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_decisions_the_draft_is_what_the_session_shows(workspace, loop, seed):
    draw, session = random.Random(seed), begun(loop, A)
    codes = [*HEART, B, C, D, "ICD9CM:428.43", "ICD10CM:I50.9"]
    for _ in range(25):
        verdict, proposal = draw.choice(["accept", "reject", "skip"]), session.view()["proposal"]
        decisions = [
            {"action": verdict, "code": draw.choice(codes)},
            {"action": verdict, "family": "ICD9CM:428"},
            {"action": "add", "codes": [draw.choice(["ICD9CM:428.3*", "ICD9CM:711*"])]},
            {"action": "pin", "threshold": draw.choice([None, 1, 2])},
            {"action": "carry_over"},
            *([{"action": verdict, **proposal["subject"]}] if proposal else []),
        ]
        with suppress(PhenoloopError):  # a family whose codes all have a verdict
            session.decide({"concept": "x", **draw.choice(decisions)})
    view = session.decide({"action": "undo"})
    [shown] = view["concepts"]
    assert view["step"] > 15
    assert saved(workspace, session) == {c: v for c, v in verdicts(view).items() if v != "skipped"}
    definition = library.get_draft(workspace, "x").definition
    assert shown["rule"] == f"x: {beside_codes(definition)}"
    assert (shown["threshold"], shown["unit"]) == (definition.least, definition.unit)


def test_a_concept_is_worded_as_the_library_words_it(loop):
    session = begun(loop, A, B)
    view = session.decide({"action": "pin", "concept": "x", "threshold": 3})
    assert view["concepts"][0]["rule"] == "x: any of its 2 codes (on 3 or more days)"


def test_a_local_code_of_a_few_patients_is_never_proposed(workspace):
    sizes = {"note:cough": 30, "note:cough dry": 11, "note:cough Jo Bloggs": 10, "note:a": 2}
    rows = [(str(patient), code) for code, size in sizes.items() for patient in range(size)]
    make_dataset(workspace, pl.DataFrame(rows, schema=["patient_id", "code"], orient="row"))
    make_cohort(workspace, features={"min_patients": 1})
    session, proposed = begun(Phenoloop(workspace.root, user="ann"), "note:cough"), set()
    while proposal := session.view()["proposal"]:
        proposed.add(proposal["code"])
        session.decide({"action": "reject", **proposal["subject"]})
    assert proposed == {"note:cough dry"}


@pytest.mark.parametrize("name", ["GOUT", " gout "])
def test_a_code_given_to_another_spelling_of_a_name_saves_nothing(workspace, loop, name):
    there = released(workspace, "gout", [A, B])
    session = begun(loop, HEART[0])
    session.decide({"action": "give", "concept": "x", "code": C, "to": name})
    with pytest.raises(PhenoloopError, match="gout"):
        session.save()
    assert [line.ref for line in library.list_entries(workspace)] == [there.ref]


def test_a_repeated_verdict_keeps_its_reason(loop):
    session = begun(loop, A)
    add(session, B, reason="agreed")
    add(session, B, C)
    view = session.decide({"action": "accept", "concept": "x", "code": B})
    assert {c["code"]: c["reason"] for c in view["concepts"][0]["codes"]}[B] == "agreed"


@pytest.mark.parametrize("stored", [drafted, released])
def test_a_code_given_to_a_name_in_the_library_does_not_succeed_it(workspace, loop, stored):
    there = stored(workspace, "other", [A, B])
    session = begun(loop, HEART[0])
    session.decide({"action": "give", "concept": "x", "code": C, "to": "other"})
    with pytest.raises(DraftConflictError, match="'other' already has"):
        session.save()
    assert [line.ref for line in library.list_entries(workspace)] == [there.ref]
    session.save(merge=True)
    assert library.get_draft(workspace, "other").codes == (A, B, C)


@pytest.mark.parametrize("start", ["x@1", "x@draft"])
def test_a_revision_meets_a_draft_that_changed_meanwhile(workspace, loop, start):
    released(workspace, "x", [A, B, HEART[0]])
    edit(workspace, "x", user="bob", notes="Begun.")
    session = loop.curate("psych", versions=[start])
    add(session, C)
    session.decide({"action": "reject", "concept": "x", "code": HEART[0], "reason": "mine"})
    theirs = edit(workspace, "x", user="bob", add=[D], reject=[B], threshold=3, notes="Later.")
    with pytest.raises(DraftConflictError):
        session.save()
    assert library.get_draft(workspace, "x") == theirs
    session.save(merge=True, notes="Mine.")
    both = library.get_draft(workspace, "x")
    assert (both.codes, both.provenance.rejected) == ((A, C, D), (HEART[0], B))
    assert (both.definition.least, both.provenance.notes) == (3, "Later.\n\nMine.")
    with pytest.raises(DraftConflictError):
        session.save()  # would undo the merge


def test_a_revision_meets_a_version_that_was_approved_meanwhile(workspace, loop):
    drafted(workspace, "x", [A], user="bob", notes="Kept.")
    first, second = (loop.curate("psych", versions=["x@draft"]) for _ in range(2))
    review.approve(workspace, "x", user="cat")
    add(first, B)
    first.save()
    assert review.approve(workspace, "x", user="cat").provenance.notes == "Kept."
    add(second, C)
    with pytest.raises(DraftConflictError, match="now has version 2"):
        second.save()


def test_a_session_saves_again_over_its_own_work_until_that_is_edited(workspace, loop):
    session = begun(loop, A)
    session.save(notes="Said once.")
    saved(workspace, session)
    add(session, B)
    saved(workspace, session)
    review.approve(workspace, "x", user="bob")
    add(session, C)
    assert list(saved(workspace, session)) == [A, B, C]
    assert edit(workspace, "x", user="ann", add=[D]).provenance.notes == "Said once."
    with pytest.raises(DraftConflictError):
        session.save()


def test_a_window_that_is_behind_saves_nothing(workspace, loop):
    session = begun(loop, A)
    add(loop.resume(session.record.id), B)
    with pytest.raises(ConflictError, match="moved on"):
        session.save(step=0)
    assert library.list_entries(workspace) == []


def test_the_terminal_asks_before_it_overwrites(workspace, loop, cli, ray_runtime):
    theirs = drafted(workspace, "x", [A], user="bob")
    shown = cli.run("curate psych", input=typed("c x", B, "d", "r", "d", "rename", "y")).stdout
    assert "'x' already has a draft by bob" in shown
    assert "Nothing was saved." in shown
    assert library.get_draft(workspace, "x") == theirs
    assert library.get_draft(workspace, "y").codes == (B,)
    assert cli.json("curate psych", input=typed("m x", "d", "merge"))["drafts"] == ["x"]
    assert library.get_draft(workspace, "x").codes == (A, B)
