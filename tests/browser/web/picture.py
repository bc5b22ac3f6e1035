"""Takes the README's picture, on the demo's synthetic cohort.

python -m tests.browser.web.picture docs/images/curate.png
"""

import sys
import tempfile
from pathlib import Path

from phenotype_lib.accounts import users
from phenotype_lib.workspace import Workspace
from tests.support.browser import launched, watched_page
from tests.support.service import ApiSession, demo_library, serving

ANSWERS = [
    {"action": "start", "concept": "Insomnia", "codes": ["ICD9CM:780.52", "RxNorm:39993"]},
    {"action": "start", "concept": "Anxiety", "codes": ["ICD9CM:300.00"]},
    {"action": "accept", "concept": "Anxiety", "code": "RxNorm:6470"},
    {"action": "accept", "concept": "Anxiety", "code": "ICD9CM:300.01"},
    {
        "action": "reject",
        "concept": "Anxiety",
        "code": "ICD9CM:300.4",
        "reason": "A mood disorder.",
    },
]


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
                page.screenshot(path=out)


if __name__ == "__main__":
    main(sys.argv[1])
