"""The pages. They need no server and no network, and hold no time but those of the versions."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from phenotype_lib.core.small_cells import Gate
from phenotype_lib.core.text import counted
from phenotype_lib.disclosure.disclosure import all_codes
from phenotype_lib.interchange.bundle import address
from phenotype_lib.library.entries import Entry, predecessor, reference
from phenotype_lib.library.wording import outline
from phenotype_lib.models.model import Model
from phenotype_lib.publishing.citation import SiteDetails
from phenotype_lib.publishing.downloads import Download
from phenotype_lib.publishing.selection import Version
from phenotype_lib.review.describe import code_rows
from phenotype_lib.review.diff import Changes, changes

PAGE = "index.html"
_STATIC = ("site.css", "site.js")


@dataclass(frozen=True)
class NameVersions:
    """A name's published versions, the oldest first."""

    versions: list[Version]

    @property
    def current(self) -> Version:
        """The newest that is not deprecated, else the last."""
        in_use = [version for version in self.versions if not version.entry.deprecation]
        return (in_use or self.versions)[-1]


class StaticSite:
    def __init__(self, details: SiteDetails, versions: Sequence[Version], gate: Gate) -> None:
        self.details, self.gate = details, gate
        self.by_ref = {version.entry.ref: version for version in versions}
        self.families: dict[str, NameVersions] = {}
        self.used_by: dict[str, list[Entry]] = {}
        self.changes: dict[str, Changes] = {}
        for version in versions:
            entry = version.entry
            earlier = self.families.setdefault(entry.name, NameVersions([])).versions
            followed = predecessor(entry, [each.entry for each in earlier])
            before = self.by_ref[followed.ref] if followed else None
            names = {**(before.names if before else {}), **version.names}
            self.changes[entry.ref] = changes(before.entry if before else None, entry, names)
            earlier.append(version)
            for ref in entry.provenance.uses:
                self.used_by.setdefault(ref, []).append(entry)
        self.templates = self._environment()

    def shared_files(self) -> dict[str, str]:
        static = files(__package__) / "static"
        return {
            PAGE: self._page("index.html", PAGE),
            "changelog.html": self._page("changelog.html", "changelog.html", days=self._days()),
            "search.js": self._search_index(),
            **{name: (static / name).read_text("utf-8") for name in _STATIC},
        }

    def pages_of(self, version: Version, downloads: Sequence[Download]) -> dict[str, str]:
        """Its own page and, if it is the one in use, that of its name."""
        entry, family = version.entry, self.families[version.entry.name]
        values = {
            "version": version,
            "entry": entry,
            "family": family,
            "downloads": [each for each in downloads if each.linked],
            "accepted": code_rows(entry, entry.codes, version.names),
            "rejected": code_rows(entry, entry.provenance.rejected, version.names),
            "asked": Model.of(entry).setting.codes if version.card else (),
        }
        paths = [page_of(entry)]
        paths += [f"{address(entry.name)}/{PAGE}"] if version is family.current else []
        return {path: self._page("version.html", path, **values) for path in paths}

    @staticmethod
    def pin(model: Entry, name: str, version: int) -> str:
        """An input's version by its name here, which an import may have given a prefix."""
        ref = reference(name, version)
        return min(
            (pin for pin in model.provenance.uses if pin.endswith(ref)), key=len, default=ref
        )

    def _page(self, template: str, path: str, **values: object) -> str:
        root = "../" * path.count("/")
        return self.templates.get_template(template).render(root=root, path=path, **values)

    def _environment(self) -> Environment:
        templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        templates.globals |= {"site": self, "address": address, "page_of": page_of}
        templates.filters |= {"counted": counted, "outline": outline, "count": self._count}
        templates.filters |= {
            "figure": _figure,
            "brief": "{:.3g}".format,
            "percent": _percent,
            "log": _log,
        }
        return templates

    def _count(self, shown: int | None) -> str:
        """A count that has passed the gate."""
        return self.gate.text(1) if shown is None else f"{shown:,}"

    def _days(self) -> list[tuple[str, list[tuple[str, Entry]]]]:
        """What was approved or deprecated on each day, the latest first."""
        entries = [version.entry for version in self.by_ref.values()]
        events = [(entry.approved_at or "", "approved", entry) for entry in entries]
        events += [(e.deprecation.at, "deprecated", e) for e in entries if e.deprecation]
        events.sort(key=lambda each: (*each[:2], each[2].version), reverse=True)
        days: dict[str, list[tuple[str, Entry]]] = {}
        for at, action, entry in events:
            days.setdefault(at[:10], []).append((action, entry))
        return list(days.items())

    def _search_index(self) -> str:
        """A script, since a page that is opened from a file may not fetch. One name a line."""
        lines = [json.dumps(_searched(family)) for family in self.families.values()]
        return "".join(["const LIBRARY = [\n", *(f"{line},\n" for line in lines), "];\n"])


def page_of(entry: Entry) -> str:
    return f"{address(entry.name, entry.version)}/{PAGE}"


def _searched(family: NameVersions) -> Mapping[str, object]:
    version = family.current
    entry, provenance = version.entry, version.entry.provenance
    words = (entry.name, provenance.notes, *provenance.uses, *provenance.references, *entry.authors)
    return {
        "name": entry.name,
        "hashes": [[each.entry.version, each.entry.hash] for each in family.versions],
        "text": " ".join(words),
        "codes": [[code, version.names.get(code, "")] for code in all_codes(entry)],
    }


def _log(ratio: float) -> float:
    return math.log(max(ratio, sys.float_info.min))


def _figure(value: float | None) -> str:
    return "–" if value is None else f"{value:,.2f}" if abs(value) >= 0.1 else f"{value:.2g}"


def _percent(value: float | None) -> str:
    return "–" if value is None else f"{100 * value:.2g}%" if value < 0.1 else f"{value:.0%}"
