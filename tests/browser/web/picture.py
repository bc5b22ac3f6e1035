"""Takes the manual's pictures of Curate and Define, on the demo's synthetic cohort.

python -m tests.browser.web.picture docs/images
"""

import sys
import tempfile
from pathlib import Path

from phenotype_lib.accounts import users
from phenotype_lib.workspace import Workspace
from tests.support.browser import launched, watched_page
from tests.support.service import ApiSession, demo_library, ok, serving

ANSWERS = [
    {"action": "start", "concept": "Sleep problems", "codes": ["ICD9CM:780.52", "RxNorm:39993"]},
    {"action": "start", "concept": "Anxiety disorder", "codes": ["ICD9CM:300.00"]},
    {"action": "accept", "concept": "Anxiety disorder", "code": "RxNorm:6470"},
    {"action": "accept", "concept": "Anxiety disorder", "code": "ICD9CM:300.01"},
    {
        "action": "reject",
        "concept": "Anxiety disorder",
        "code": "ICD9CM:300.4",
        "reason": "A mood disorder.",
    },
]
COHORT = {
    "name": "Anxiety, sleeping badly",
    "index": {"first": {"concept": "anxiety", "min_count": 2}},
    "include": [{"concept": "insomnia", "days": [-365, 0]}],
    "exclude": [{"concept": "addiction", "days": [None, 0]}],
}


def main(out):
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(folder)
        demo_library(workspace, Path(folder, "demo"))
        users.add_account(workspace, "demo", role="curator", user="owner")
        with serving(workspace, actors=True) as service, launched() as browser:
            session = ApiSession(service.client("demo"))
            for decision in ANSWERS:
                session.decide(**decision)
            size = {"viewport": {"width": 1280, "height": 960}, "device_scale_factor": 1.5}
            with watched_page(browser, **size) as page:
                page.goto(service.link("demo"))
                page.goto(f"{service.url}/curate/{session.id}", wait_until="networkidle")
                page.get_by_role("region", name="Proposal").wait_for()
                page.screenshot(path=Path(out, "curate.png"))
                drafted = {"kind": "cohort", "definition": COHORT}
                ok(session.client.post("/api/v1/definitions", json=drafted))
                page.goto(f"{service.url}/editor/{COHORT['name']}")
                page.get_by_text("Each rule by itself").wait_for()
                page.screenshot(path=Path(out, "editor.png"))


if __name__ == "__main__":
    main(sys.argv[1])
