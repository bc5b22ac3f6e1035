"""What someone who may not see everything is shown of the library."""

import re
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any

from phenotype_lib.core.codes import system_of
from phenotype_lib.core.small_cells import Record
from phenotype_lib.disclosure.disclosure import Disclosure, held_codes, input_notes, names_in
from phenotype_lib.disclosure.quoted_codes import quoted_codes, text_of
from phenotype_lib.disclosure.small_tables import small_inputs
from phenotype_lib.library.catalogue import list_entries
from phenotype_lib.library.entries import Entry
from phenotype_lib.library.patient_ids import names_with_ids
from phenotype_lib.library.writes import HistoryLine
from phenotype_lib.models.card import Card
from phenotype_lib.workspace import Workspace

HOLDS_ID = "[Withheld: it holds a patient's id.]"
_HIDDEN_WEIGHTS = (
    "Weights that rest on a few patients are hidden and the others rounded, since you do not have "
    "the patient-level permission."
)


class Reader:
    """By default the workspace's owner, who is shown everything.

    Without `unreleased`, text is as `publish` would give it. Without `patient_level`, there is no
    patient's id, no rare local code, and no weight that rests on a small cell.
    """

    def __init__(
        self, workspace: Workspace, *, patient_level: bool = True, unreleased: bool = True
    ) -> None:
        self.workspace, self.patient_level, self.unreleased = workspace, patient_level, unreleased

    @cached_property
    def disclosure(self) -> Disclosure:
        return Disclosure(self.workspace)

    def entry(self, entry: Entry) -> Entry:
        """With only the free text that this reader may see."""
        if self.unreleased:
            if self.patient_level:
                return entry
            return self.disclosure.rewritten(entry, lambda text: self.text(text, entry))
        out = {each.text for each in self.disclosure.texts(entry) if each.released}
        return self.disclosure.rewritten(entry, lambda text: text if text in out else "")

    def text(self, text: str, entry: Entry | None = None) -> str:
        """A text that has not been released, such as a comment."""
        if not self.unreleased:
            return ""
        is_barred = not self.patient_level and self.disclosure.with_ids([text], entry)
        return HOLDS_ID if is_barred else text

    def history(self, lines: list[HistoryLine], entry: Entry) -> list[HistoryLine]:
        return [line | {"text": line["text"] and self.text(line["text"], entry)} for line in lines]

    def hidden_names(self, names: Collection[str]) -> set[str]:
        """Whoever works on an entry needs its name, whatever it holds."""
        return (
            set()
            if self.unreleased or self.patient_level
            else names_with_ids(self.workspace, names)
        )

    def names(self, codes: Collection[str], *entries: Entry) -> dict[str, str]:
        """The codes' names, less those of codes that `covered` withholds."""
        hidden = self._rare(codes, entries)
        shown = (code for code in codes if code not in hidden)
        return self.disclosure.known.names(shown, *map(self.entry, entries))

    def hides_weights(self, entry: Entry) -> bool:
        return self._small_inputs(entry) is not None

    def card(self, entry: Entry, card: Card) -> Card:
        if (small := self._small_inputs(entry)) is not None:
            card, gate = deepcopy(card), self.workspace.gate
            for each in card["inputs"]:
                if (each["kind"], each["name"]) in small:
                    each.update({"weight": None, "odds_ratio": None, "interval": None})
                else:
                    each["weight"] = gate.figure(each["weight"])
                    each["odds_ratio"] = gate.figure(each["odds_ratio"])
                for key in ("hazard_ratio", "death_hazard_ratio"):
                    if key in each:
                        each[key] = None if each["weight"] is None else gate.figure(each[key])
            card.update({"intercept": None, "cautions": [*card["cautions"], _HIDDEN_WEIGHTS]})
        return self.covered(card, entry)

    def covered(self, report: Record, *entries: Entry) -> Record:
        """A report on the entries, with a stand-in for each code, name or note that is withheld."""
        if self.patient_level and self.unreleased:
            return report
        codes = {*_codes_in(report)}
        for entry in entries:
            codes |= {*held_codes(entry), *entry.provenance.rejected}
        swaps = _stand_ins(self._rare(codes, entries))
        names = {name for entry in entries for name in names_in(entry)}
        names |= {line.name for line in list_entries(self.workspace)}
        swaps |= dict.fromkeys(self.hidden_names(names), "[withheld name]")
        for entry in entries:
            if notes := input_notes(entry):
                out = {each.text for each in self.disclosure.texts(entry) if each.released}
                shown = {note: self.text(note, entry) for note in notes if note not in out}
                swaps |= {note: text for note, text in shown.items() if text != note}
        return _swapped(report, swaps, codes) if swaps else report

    def without_rare_codes(self, report: Record, *, asked: object = None) -> Record:
        """For a report that words a definition. Codes that the reader `asked` for by name stay."""
        if self.patient_level:
            return report
        quoted = quoted_codes(self.workspace, text_of(report))
        typed = text_of(asked).split("\n")
        few = [code for code in quoted.keys() - typed if self.workspace.gate.hides(quoted[code])]
        if not (few and (rare := self._rare(few, ()))):
            return report
        # A common code may begin with a rare one.
        return _swapped(report, {code: code for code in quoted} | _stand_ins(rare), ())

    def withheld_codes(self, entry: Entry) -> set[str]:
        """Those of its codes that some patients have, and that this reader may not see."""
        rare = self._rare(held_codes(entry), [entry])
        return rare & quoted_codes(self.workspace, "\n".join(rare)).keys()

    def _rare(self, codes: Collection[str], entries: Collection[Entry]) -> set[str]:
        if self.patient_level:
            return set()
        allowed = (held_codes(each) for each in entries if self.disclosure.is_allowed(each))
        return set(self.disclosure.identifying(codes)).difference(*allowed)

    def _small_inputs(self, entry: Entry) -> set[tuple[str, str]] | None:
        if self.patient_level or entry.kind != "model" or self.disclosure.is_allowed(entry):
            return None
        small = small_inputs(self.workspace, entry)
        return None if small is None else {(each.kind, each.name) for each in small}


def _codes_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("code"), str):
        yield value["code"]
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _codes_in(item)


def _stand_ins(codes: Collection[str]) -> dict[str, str]:
    return {code: f"{system_of(code)}:[withheld {n}]" for n, code in enumerate(sorted(codes), 1)}


def _swapped(value: Any, swaps: Mapping[str, str], codes: Collection[str]) -> Any:
    longest_first = map(re.escape, sorted(swaps, key=len, reverse=True))
    pattern = re.compile(rf"(?:{'|'.join(longest_first)})(?!\w)")

    def swap(item: Any) -> Any:
        if isinstance(item, dict):
            is_withheld = "name" in item and item.get("code") in swaps
            name = {"name": None} if is_withheld else {}
            return {swap(key): swap(each) for key, each in item.items()} | name
        if isinstance(item, list | tuple):
            return list(map(swap, item))
        if not isinstance(item, str):
            return item
        return swaps.get(item, item) if item in codes else pattern.sub(lambda m: swaps[m[0]], item)

    return swap(value)
