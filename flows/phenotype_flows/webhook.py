"""Tells a webhook that a run has failed or crashed."""

from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

import httpx
from prefect.client.schemas.objects import FlowRun, State
from prefect.logging.loggers import flow_run_logger

from phenotype_lib.errors import PhenoloopError
from phenotype_lib.runs.spec import read_pipeline
from phenotype_lib.workspace import Workspace

TIMEOUT_SECONDS = 15


def notify(flow: Any, flow_run: FlowRun, state: State) -> None:
    """The cause stays in the workspace: it may hold small counts, and a chat room is outside."""
    pipeline = flow_run.parameters["pipeline"]
    url = Workspace(flow_run.parameters["workspace"]).settings["webhook_url"]
    with suppress(PhenoloopError):  # the file itself may be what failed
        url = read_pipeline(pipeline).webhook or url
    if not url:
        return
    outcome = state.type.value.lower()
    name = escape(Path(pipeline).name, quote=False)  # chat services read <...> as a mention
    message = {
        "text": f"Phenoloop: a run of {name} has {outcome}. "
        "The last good outputs stand. `phenoloop runs` gives the cause.",
        "pipeline": pipeline,
        "state": outcome,
        "flow_run": str(flow_run.id),
    }
    try:
        httpx.post(url, json=message, timeout=TIMEOUT_SECONDS).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        # Its message would put the URL, which is often a secret, in Prefect's database.
        flow_run_logger(flow_run, flow).error("The webhook failed: %s", type(error).__name__)
