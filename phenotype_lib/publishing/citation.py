"""How to cite a version: as a sentence, and as RIS for a reference manager."""

from dataclasses import dataclass

from phenotype_lib.interchange.bundle import address
from phenotype_lib.library.entries import Entry


@dataclass(frozen=True)
class SiteDetails:
    title: str
    url: str
    """Where the folder is served, without a closing slash; or empty."""

    def link(self, entry: Entry) -> str:
        return self.url and f"{self.url}/{address(entry.name, entry.version)}/"

    def citation(self, entry: Entry) -> str:
        parts = [
            f"{', '.join(entry.authors)} ({(entry.approved_at or '')[:4]})",
            f"{entry.name}, version {entry.version}",
            self.title,
            f"SHA-256 {entry.hash}",
        ]
        return f"{'. '.join(parts)}. {self.link(entry)}".strip()

    def ris(self, entry: Entry) -> str:
        day = (entry.approved_at or "")[:10]
        fields = [
            ("TY", "DATA"),
            *(("AU", author) for author in entry.authors),
            ("TI", entry.name),
            ("ET", f"Version {entry.version}"),
            ("PB", self.title),
            ("PY", day[:4]),
            ("DA", day.replace("-", "/")),
            ("UR", self.link(entry)),
            ("N1", f"SHA-256 {entry.hash}"),
        ]
        lines = [f"{tag}  - {' '.join(value.split())}" for tag, value in fields if value]
        return "\r\n".join([*lines, "ER  - ", ""])
