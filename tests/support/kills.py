"""Curators who keep answering while their actors, or the whole server, are killed under them."""

import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil

from phenotype_lib.accounts import users
from phenotype_lib.session.live import LiveSession
from tests.support.servers import free_port, wait_until
from tests.support.service import ApiSession, Service, ok, serve_command

PATIENCE = 180


class Curator:
    """Does what the pages do: sends a decision again until it is acknowledged."""

    def __init__(self, client, cohort, seed_codes, seed):
        self.session, self.seed_codes = ApiSession(client, cohort), seed_codes
        self.random = random.Random(seed)
        self.acknowledged, self.resent = [], 0

    def answer_until(self, stop):
        while not stop.is_set():
            body = self.session.body(**self.next_decision())
            self.session.view = self.insist(body)
            self.acknowledged.append(body)

    def next_decision(self):
        view = self.session.view
        if not view.get("proposal") or view["step"] % 25 == 0:
            codes = [self.random.choice(self.seed_codes)]
            return {"action": "start", "concept": f"concept {view['step']}", "codes": codes}
        if len(view["concepts"]) > 4:
            return {"action": "drop", "concept": view["concepts"][0]["name"]}
        action = self.random.choice(["accept", "accept", "reject", "reject", "skip", "undo"])
        return {"action": action} | ({} if action == "undo" else view["proposal"]["subject"])

    def insist(self, body):
        deadline, attempts = time.monotonic() + PATIENCE, 0
        while time.monotonic() < deadline:
            attempts += 1
            with contextlib.suppress(httpx.TransportError):
                if (response := self.session.send(body)).status_code != 503:
                    self.resent += attempts > 1
                    return ok(response)
            time.sleep(0.2)
        raise TimeoutError("a decision was never acknowledged")

    def check(self, workspace):
        """Counts of what went wrong, from the database and a replay in this process."""
        replayed = LiveSession(workspace, self.session.id)
        view = replayed.view()
        stored = [(entry.request_id, entry.decision) for entry in replayed.entries]
        sent = [(body["request_id"], body["decision"]) for body in self.acknowledged]
        lost = sum(each not in stored for each in sent)
        return {
            "acknowledged": len(sent),
            "resent": self.resent,
            "lost": lost,
            "doubled": len(stored) - (len(sent) - lost),
            "diverged": int(stored != sent or _rules(view) != _rules(self.session.view)),
        }


def _rules(view):
    return view["concepts"], view["proposal"] and view["proposal"]["subject"]


def under_fire(workspace, cohort, seed_codes, victims, *, curators=2, seed=0):
    """SIGKILL each of `victims` ("actor" or "server") in turn, while decisions are in flight.

    Only the server that is started here, and its own descendants, are signalled.
    """
    users.add_account(workspace, "tester", role="curator", patient_level=True, user="tester")
    port, chance, stop = free_port(), random.Random(seed), threading.Event()
    service = Service(workspace, f"http://127.0.0.1:{port}")
    with (
        contextlib.ExitStack() as server,
        contextlib.closing(service),
        ThreadPoolExecutor() as pool,
    ):
        process, _ = server.enter_context(serve_command(workspace, port=port))
        team, working = [], []
        try:
            for number in range(curators):
                team.append(Curator(service.client("tester"), cohort, seed_codes, seed + number))
                working.append(pool.submit(team[-1].answer_until, stop))
                _progress(team, working)
            for victim in victims:
                time.sleep(chance.uniform(0, 0.05))
                if victim == "actor":
                    chance.choice(_actors(process)).kill()
                else:
                    process.kill()
                    server.close()
                    process, _ = server.enter_context(serve_command(workspace, port=port))
                _progress(team, working)
        finally:
            stop.set()
        for each in working:
            each.result()
    checks = [curator.check(workspace) for curator in team]
    return {key: sum(check[key] for check in checks) for key in checks[0]}


def _progress(team, working):
    """Wait until every curator has had an answer to a decision that was sent from now on."""
    goals = [len(curator.acknowledged) + 2 for curator in team]

    def reached():
        for each in working:
            if each.done():
                each.result()
        return all(len(c.acknowledged) >= goal for c, goal in zip(team, goals, strict=True))

    wait_until(reached, "the curators to go on", PATIENCE)


def _actors(server):
    found = []
    for child in psutil.Process(server.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "ray::SessionActor" in " ".join(child.cmdline()):
                found.append(child)
    return found
