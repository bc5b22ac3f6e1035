"""Checks a page with axe-core, on a laptop in light colours and on a phone in dark ones.

`PHENOLOOP_PAGE_PICTURES=FOLDER` also saves a picture of each.
"""

import functools
import os
import re
from pathlib import Path

from tests.support.browser import LAPTOP, PHONE, TABLET
from tests.support.servers import npm_package

SCREENS = {"laptop": (LAPTOP, "light"), "phone": (PHONE, "dark")}
RUN_AXE = """async () => {
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame); // to take the new size
    const options = { preload: false, resultTypes: ["violations"] };
    options.rules = { "target-size": { enabled: true } };
    const { violations } = await axe.run(options);
    return violations.map(({ id, nodes }) => `${id} ×${nodes.length}: ${nodes[0].html}`);
}"""

TOO_WIDE = """() => [...document.querySelectorAll("html, .card, .scrolls")]
    .filter((box) => box.scrollWidth > box.clientWidth)
    .map((box) => box.innerText.slice(0, 80).replace(/\\s+/g, " "))"""


@functools.cache
def _axe():
    return (npm_package("axe-core") / "axe.min.js").read_text()


def faults_of(page, title):
    """What axe finds against WCAG 2.2 AA and its own best practices, and any sideways scrolling."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe())
    faults = []
    page.set_viewport_size(TABLET)
    if page.evaluate("document.documentElement.scrollWidth") > TABLET["width"]:
        faults.append(f"{title} is wider than a tablet")
    for screen, (size, colours) in SCREENS.items():
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=colours)
        found = page.evaluate(RUN_AXE)
        found += [f"part of this is out of sight: {each}" for each in page.evaluate(TOO_WIDE)]
        faults += [f"{title}, {screen}: {each}" for each in found]
        if folder := os.environ.get("PHENOLOOP_PAGE_PICTURES"):
            name = re.sub(r"\W+", "-", f"{screen} {title}")[:80]
            whole = not page.get_by_role("dialog").count()
            page.screenshot(path=Path(folder, f"{name}.png"), full_page=whole)
    page.set_viewport_size(LAPTOP)
    return faults
