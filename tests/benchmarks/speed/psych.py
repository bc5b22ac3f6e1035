"""The example's Psych cohort, for the peers to build too."""

from pathlib import Path

import yaml

from phenotype_lib.core.codes import expand
from tests.benchmarks.speed import generator

SPEC = Path(__file__).parents[3] / "examples" / "psych" / "cohort.yaml"
LIGHT_USERS = {"allow_missing": list(generator.SYSTEM_SIZES)}
"""For scoring as of the last day: generated patients who start a drug so late use little care."""


def code_lists():
    """The lists as the generated codes that they match, which spares a peer the patterns."""
    spec, known = yaml.safe_load(SPEC.read_text()), generator.ranked_codes()
    lists = {
        "antidepressant": spec["index"]["first"],
        "depression": spec["include"][0]["codes"],
        "excluded": [code for rule in spec["exclude"] for code in rule["codes"]],
        "antipsychotic": spec["outcome"]["codes"],
    }
    return {name: list(expand(entries, known).codes) for name, entries in lists.items()}
