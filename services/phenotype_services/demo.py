"""The whole loop on generated patients, through Prefect, Ray and Dask."""

from collections.abc import Callable
from functools import partial

from typing_extensions import TypedDict

from phenotype_flows.connection import connected
from phenotype_flows.executor import open_executor
from phenotype_lib import Phenoloop, library
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import EXACT
from phenotype_lib.demo import curator
from phenotype_lib.demo.generate import NAME, write_demo
from phenotype_lib.library.catalogue import all_drafts
from phenotype_lib.models.card import Card, card
from phenotype_lib.session.log import create_session
from phenotype_lib.workspace import Workspace, artefacts

FILES = "example"
APPROVER = "demo"


class Demo(TypedDict):
    synthetic: bool
    workspace: str
    files: str
    cohort: str
    patients: Counted
    model: Card


def run_demo(workspace: Workspace, *, seed: int, patients: int, say: Callable[[str], None]) -> Demo:
    folder, root = workspace.root / FILES, str(workspace.root)
    in_use = artefacts.where(workspace) or library.list_entries(workspace)
    if in_use and not (folder / "pipeline.yaml").exists():
        raise PhenoloopError(
            f"{root} holds other work, and the demo's versions could never be deleted from it. "
            "Give the demo a new folder with --workspace."
        )
    say("1/5 Generating a hospital. Its patients are synthetic: none of them is real.")
    write_demo(folder, seed=seed, patients=patients)
    say("2/5 Ingesting and building the cohort in Prefect flows. Prefect takes a moment to start.")
    with connected(workspace), open_executor(workspace) as executor:
        from phenotype_flows.pipeline import pipeline_flow
        from phenotype_flows.steps import build_flow, ingest_flow

        loop = Phenoloop(root, user=APPROVER, executor=executor)
        loop.add_vocabulary(folder / "drugs.csv", name="demo drugs")
        data = ingest_flow(root, str(folder / "events.csv"), NAME, options={"max_drop": 1})
        cohort = build_flow(root, str(folder / "cohort.yaml"))
        say(f"    {data['events']:,} events; {cohort['patients']:,} patients in the cohort.")
        say("3/5 Curating in a Ray actor. A simulated clinician names one code for each concept.")
        concepts, asked, accepted = _curate(workspace)
        say(f"    {len(concepts)} concepts; {accepted} of {asked} proposals accepted.")
        say("4/5 Approving the concepts, then fitting and approving a model.")
        loop.approve(*concepts, release=True)
        loop.fit(NAME, concepts=concepts)
        [model] = loop.approve(NAME)
        say("5/5 Scoring every patient in Dask, by the flow that a schedule would run.")
        pipeline_flow(root, str(folder / "pipeline.yaml"))
    return {
        "synthetic": True,
        "workspace": root,
        "files": str(folder),
        "cohort": NAME,
        "patients": cohort["patients"],
        "model": card(workspace, model, gate=EXACT),
    }


def _curate(workspace: Workspace) -> tuple[list[str], int, int]:
    from phenotype_services.sessions.host import open_host

    user = curator.NAME
    record = create_session(workspace, kind="curation", cohort=NAME, settings={}, owner=user)
    with open_host(workspace) as host:
        session = host.session(record.id)
        asked, accepted = curator.curate(partial(session.decide, user=user))
        # A second run follows the first one's work, and stops at anybody else's draft.
        drafts = (entry for entry in all_drafts(workspace) if entry.authors == (user,))
        seen = [entry.review_hash for entry in (*library.approved(workspace), *drafts)]
        names = session.save(user=user, options={"replace": bool(seen), "seen": seen})
        return names, asked, accepted
