"""Sessions in real Ray actors."""

import os
import signal

import psutil
import pytest

from phenotype_lib.core.errors import BusyError, ConflictError
from phenotype_lib.session import log
from phenotype_lib.session.live import LiveSession
from phenotype_lib.workspace import Workspace
from phenotype_services.sessions import host as hosting
from phenotype_services.sessions.host import open_host
from tests.support.cohorts import hospital_cohort
from tests.support.servers import wait_until

pytestmark = pytest.mark.usefixtures("ray_runtime")
START = {"action": "start", "concept": "anxiety", "codes": ["ICD9CM:300.00"]}


def new_session(workspace):
    return log.create_session(workspace, kind="curation", cohort="psych", settings={}, owner="a").id


def test_a_killed_actor_resumes_where_it_was(workspace):
    hospital_cohort(workspace)
    with open_host(workspace) as host:
        session = host.session(new_session(workspace))
        view = session.decide(START, user="ann")
        accept = {"action": "accept", **view["proposal"]["subject"]}
        answered = session.decide(accept, user="ann", step=1, request_id="once")
        first = host.pids()[session.id]
        os.kill(first, signal.SIGKILL)

        assert session.decide(accept, user="ann", step=1, request_id="once") == answered
        assert host.pids()[session.id] != first
        with pytest.raises(ConflictError, match="another window"):
            session.decide(accept, user="bob", step=1)
        assert LiveSession(workspace, session.id).view() == answered
        assert session.decide({"action": "undo"}, user="ann")["proposal"] == view["proposal"]


def test_sessions_share_a_matrix_and_their_number_is_capped(workspace, monkeypatch):
    hospital_cohort(workspace)
    monkeypatch.setenv("PHENOLOOP_MAX_SESSIONS", "2")
    with open_host(Workspace(workspace.root)) as host:
        first, second, third = (host.session(new_session(workspace)) for _ in range(3))
        view = first.decide(START, user="ann")
        second.view()
        assert len(set(host.pids().values())) == 2
        assert len({each.shared for each in host._live.values()}) == 1
        with pytest.raises(BusyError, match="All 2 places"):
            third.view()

        monkeypatch.setattr(hosting, "EVICTION_SECONDS", 0)
        longest_idle = host.pids()[first.id]
        third.view()
        assert host.pids().keys() == {second.id, third.id}
        wait_until(lambda: not psutil.pid_exists(longest_idle), "the actor to end")
        assert first.view() == view


def test_an_idle_actor_is_released_and_comes_back(workspace, monkeypatch):
    hospital_cohort(workspace)
    monkeypatch.setenv("PHENOLOOP_SESSION_IDLE_SECONDS", "1")
    with open_host(Workspace(workspace.root)) as host:
        session = host.session(new_session(workspace))
        view = session.decide(START, user="ann")
        wait_until(lambda: len(host) == 0, "the release")
        assert session.view() == view
