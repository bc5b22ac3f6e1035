"""A simulated clinician, who knows the generated concepts and answers a live session."""

from collections.abc import Callable

import polars as pl

from phenotype_lib.core.codes import expand
from phenotype_lib.curation.view import View
from phenotype_lib.demo.generate import true_concepts
from phenotype_lib.session.engine import Decision

NAME = "simulated curator"
PROPOSALS = 10


def curate(decide: Callable[[Decision], View]) -> tuple[int, int]:
    """Start each concept from one code. Returns how many codes were proposed, and accepted."""
    verdicts = []
    for (concept,), rows in true_concepts().group_by("concept", maintain_order=True):
        seed = rows.filter(pl.col("seed") == 1)["code"][0]
        view = decide({"action": "start", "concept": concept, "codes": [seed]})
        for _ in range(PROPOSALS):
            proposal = view["proposal"]
            if not proposal or proposal["concept"] != concept:
                break
            code = proposal["code"]  # None in the offer of a higher threshold
            belongs = code is not None and code in expand(rows["code"].to_list(), [code]).codes
            verdicts += [belongs] if code else []
            view = decide({"action": "accept" if belongs else "reject", **proposal["subject"]})
    return len(verdicts), sum(verdicts)
