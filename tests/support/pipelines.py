"""A hospital's folder with a pipeline in it, and a webhook that listens on loopback."""

import contextlib
import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import yaml

from phenotype_lib import Phenoloop
from phenotype_lib.runs.timetable import Schedule, keep_schedule, timestamp
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_tables, write_spec
from tests.support.events import event_table

ID_PREFIX = "MRN-zq"
FIRST_EXTRACT_ENDS = "2013-06-30"
CONCEPTS = pl.DataFrame(
    [(name, code) for name, codes in CONDITIONS.items() for code in codes],
    schema=["concept", "code"],
    orient="row",
)


def hospital_events(patients=400):
    events = event_table(hospital_tables(patients)["events"])
    return events.with_columns(patient_id=ID_PREFIX + pl.col("patient_id"))


class Hospital:
    """incoming/1.csv holds the events to mid-2013. `deliver_the_rest` adds incoming/2.csv."""

    def __init__(self, folder):
        self.folder, self.out, self.incoming = folder, folder / "out", folder / "incoming"
        self.incoming.mkdir(parents=True)
        self.events = hospital_events()
        early = pl.col("date") <= FIRST_EXTRACT_ENDS
        self.events.filter(early).write_csv(self.incoming / "1.csv")
        self._rest = self.events.filter(~early)
        self.cohort = write_spec(folder, **PSYCH)

    def deliver_the_rest(self):
        self._rest.write_csv(self.incoming / "2.csv")

    def pipeline(self, **keys):
        load = {"path": "incoming", "name": "hospital", "append": True, "shards": 4}
        document = {"ingest": [load], "cohort": "cohort.yaml", "model": "psych", "out": "out"}
        path = self.folder / "nightly.yaml"
        path.write_text(yaml.safe_dump({k: v for k, v in (document | keys).items() if v}))
        return path

    def approve_model(self, workspace):
        """Ingest what has been delivered, and approve `psych@1`."""
        loop = Phenoloop(workspace.root)
        loop.ingest(self.incoming, name="hospital", append=True, shards=4)
        loop.build(self.cohort)
        loop.approve(*loop.import_concepts(CONCEPTS))
        loop.fit("psych")
        loop.approve("psych")
        return loop

    def output(self, name):
        return pl.read_parquet(self.out / f"{name}.parquet").sort("patient_id")


def fall_due(workspace, pipeline, **ago):
    """A nightly schedule, unknown to Prefect, that has been due for so long."""
    due = timestamp(datetime.now(UTC) - timedelta(**ago))
    schedule = Schedule(str(pipeline), "30 2 * * *", "America/Chicago", [], "ada", due)
    keep_schedule(workspace, schedule)
    return schedule


@contextlib.contextmanager
def webhook():
    """Yields its URL, and the list of the messages that it has received."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook-secret", received
        server.shutdown()


def files_that_hold(folder, text):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]
