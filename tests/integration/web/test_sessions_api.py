"""Sessions through the API, in real Ray actors, and under faults."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from phenotype_lib.workspace import Workspace, audit
from tests.support.cohorts import CONDITIONS, hospital_cohort
from tests.support.kills import under_fire
from tests.support.servers import wait_until
from tests.support.service import ApiSession, entry_path, ok, refusal, serving

SEED = {"action": "start", "concept": "worry", "codes": ["ICD9CM:300.00"]}


def started(client):
    session = ApiSession(client)
    session.decide(**SEED)
    return session


@pytest.fixture(scope="module")
def session(live_service):
    return started(live_service.client("cleo"))


def pin(session, threshold):
    return session.body(action="pin", concept="worry", threshold=threshold)


def test_a_session_goes_from_a_search_to_a_draft_with_its_reasons(live_service):
    client = live_service.client("carl")
    session = ApiSession(client)
    assert ApiSession(client).id == session.id  # a retried start counts once
    found = ok(client.get(f"{session.path}/search", params={"text": "anxiety state"}))["matches"]
    assert found[0]["code"] == "ICD9CM:300.00"
    assert ok(client.get(f"{session.path}/seeds"))["seeds"]
    proposal = session.decide(**SEED)["proposal"]
    session.decide(action="accept", reason="The same illness.", **proposal["subject"])

    assert ok(client.post(f"{session.path}/drafts", json={})) == {"drafts": ["worry"]}
    accepted = ok(client.get(entry_path("worry")))["accepted"]
    assert {row["code"]: row["reason"] for row in accepted}[proposal["code"]] == "The same illness."
    [listed] = ok(client.get("/api/v1/sessions"))["sessions"]
    assert (listed["id"], listed["step"], listed["concepts"]) == (session.id, 2, ["worry"])
    trail = [(entry["user"], entry["action"]) for entry in audit.entries(live_service.workspace)]
    assert ("carl", "session.accept") in trail


def test_the_list_has_what_stands_and_goes_back_to_the_oldest(live_service):
    client = live_service.client("anna")
    session = ApiSession(client)
    for name in ("one", "two", "three"):
        session.decide(**SEED | {"concept": name})
    session.decide(action="undo")
    session.decide(action="focus", concept="one")
    session.decide(action="drop", concept="two")
    taught = ApiSession(client, kind="elicitation")
    [listed] = ok(client.get("/api/v1/sessions?offset=1&limit=1"))["sessions"]
    assert (listed["step"], listed["decisions"], listed["concepts"]) == (6, 3, ["one"])
    [listed] = ok(client.get("/api/v1/sessions?kind=elicitation"))["sessions"]
    assert listed["id"] == taught.id


def test_a_session_is_its_owners_alone(live_service, session):
    admin = live_service.client("adam")
    refusal(admin.get(session.path), 403)
    refusal(admin.post(f"{session.path}/decisions", json=pin(session, 2)), 403)
    refusal(admin.post(f"{session.path}/drafts", json={}), 403)
    assert ok(admin.get("/api/v1/sessions"))["sessions"] == []


def test_of_eight_tabs_that_answer_one_question_one_counts(session):
    before = session.view["step"]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(session.send, [pin(session, n) for n in range(1, 9)]))
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 7
    session.view = ok(session.client.get(session.path))
    winner = next(n for n, answer in enumerate(answers, 1) if answer.is_success)
    assert (session.view["step"], session.view["concepts"][0]["threshold"]) == (before + 1, winner)


def test_a_request_sent_eight_times_counts_once_and_its_id_serves_no_other(session):
    body = pin(session, 1)
    with ThreadPoolExecutor(8) as pool:
        views = list(map(ok, pool.map(session.send, [body] * 8)))
    session.view = views[0]
    assert {view["step"] for view in views} == {body["step"] + 1} == {len(session.log())}
    refusal(session.send(pin(session, 3) | {"request_id": body["request_id"]}), 409)


def test_a_refused_decision_is_not_stored(session):
    before = session.log()
    assert "nobody" in refusal(session.send(session.body(action="focus", concept="nobody")), 422)
    assert "must be one of" in refusal(session.send(session.body(action="dance")), 422)
    assert session.log() == before


def test_a_killed_actor_comes_back_unseen(live_service, session):
    os.kill(live_service.app.state.sessions.pids()[session.id], signal.SIGKILL)
    assert ok(session.client.get(session.path)) == session.view


def test_a_full_service_says_so_and_an_idle_session_makes_room_and_returns(
    stocked, ray_runtime, monkeypatch
):
    monkeypatch.setenv("PHENOLOOP_MAX_SESSIONS", "1")
    with serving(Workspace(stocked.root), actors=True) as service:
        host, first = service.app.state.sessions, started(service.client("anna"))
        second = ApiSession(service.client("adam"))
        full = second.client.get(second.path)
        assert "All 1 places" in refusal(full, 503)
        assert full.headers["retry-after"] == "5"
        host.idle_seconds = 0
        wait_until(lambda: "phenoloop_live_sessions 0.0" in first.client.get("/metrics").text, "0")
        assert ok(first.client.get(first.path)) == first.view


def test_an_elicitation_goes_through_the_same_routes_to_a_draft_model(live_service):
    session = ApiSession(live_service.client("anna"), kind="elicitation")
    questions = ok(session.client.get(session.path))["questions"]
    answers = [{"feature": each["feature"], "answer": "raises"} for each in questions]
    assert session.decide(action="answer", answers=answers)["round"] == 2
    assert session.decide(action="undo")["questions"] == questions
    refusal(session.send(session.body(**SEED)), 422)
    ok(session.client.post(f"{session.path}/drafts", json={"name": "taught"}))
    assert ok(session.client.get(entry_path("taught") + "/card"))["kind"] == "elicited"


def test_no_acknowledged_decision_is_lost_or_doubled_by_kills(workspace):
    hospital_cohort(workspace)
    seeds = [codes[0] for codes in CONDITIONS.values()]
    result = under_fire(workspace, "psych", seeds, ["actor", "server", "actor"], curators=1)
    assert result["acknowledged"] >= 8
    assert result["resent"] >= 1
    assert (result["lost"], result["doubled"], result["diverged"]) == (0, 0, 0)
