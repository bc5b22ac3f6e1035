"""What a curator can do in the terminal."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.curation.versions import start_from
from phenotype_lib.curation.view import CurationView, Family, Proposal
from phenotype_lib.library.catalogue import get_working
from phenotype_lib.library.entries import parse_reference
from phenotype_services.cli.terminal.curation_text import (
    named,
    numbered,
    session_text,
    tree_text,
    undecided,
    view_text,
)
from phenotype_services.cli.terminal.loop import Action, Terminal

MATCHES = 12
Item = TypeVar("Item")


class CurationScreen:
    text = staticmethod(view_text)

    def actions(self, terminal: Terminal[CurationView]) -> Sequence[Action]:
        view, do = terminal.view, _Dialogues(terminal)
        proposal, actions = view["proposal"], []
        if proposal:
            actions += [
                do.answer(word[0], word, word, proposal) for word in ("accept", "reject", "skip")
            ]
            if proposal["code"]:
                actions.append(Action("g", "give to another concept", partial(do.give, proposal)))
            if (family := proposal["family"]) and len(undecided(family)) > 1:
                actions += [
                    do.answer("f", "accept the family", "accept", family),
                    Action("o", "accept it but for some", partial(do.untick, family)),
                    do.answer("x", "reject the family", "reject", family),
                ]
                if family["offered"]:
                    actions.append(Action("b", "ask in smaller parts", partial(do.split, family)))
        actions.append(Action("c", "new concept", do.start))
        if len(view["concepts"]) > 1 or (view["focus"] and not proposal):
            actions.append(Action("n", "next concept", do.turn))
        if view["focus"]:
            actions += [
                Action("h", "add a code by hand", do.add),
                Action("t", "review the tree", do.settle),
                Action("p", "pin the threshold", do.pin),
                Action("e", "change a decision", do.change),
                Action("l", "list all", lambda _: terminal.say(session_text(view))),
                Action("m", "rename", do.rename),
                Action("k", "remove the concept", lambda _: do.decide("drop")),
            ]
        if view["can_carry_over"]:
            actions.append(Action("i", "other ICD version", lambda _: do.decide("carry_over")))
        return actions


class _Dialogues:
    """Each takes the text after its key, and asks for what that leaves open."""

    def __init__(self, terminal: Terminal[CurationView]) -> None:
        self.terminal, self.view = terminal, terminal.view
        self.focus = self.view["focus"] or ""
        self.names = [concept["name"] for concept in self.view["concepts"]]

    def decide(self, action: str, **details: object) -> None:
        self.terminal.decide({"action": action, "concept": self.focus, **details})

    def answer(self, key: str, label: str, action: str, question: Proposal | Family) -> Action:
        def run(reason: str) -> None:
            self.decide(action, **question["subject"], reason=reason or None)

        return Action(key, label, run)

    def untick(self, family: Family, text: str) -> None:
        codes = undecided(family)
        if not text:
            self.terminal.say(numbered(codes))
            text = self.terminal.ask("Which do not belong? Numbers (Enter cancels):")
        if text:
            unticked = [code["code"] for code in _picked(text, codes)]
            self.decide("accept", **family["subject"], unticked=unticked)

    def split(self, family: Family, _: str) -> None:
        self.decide("split", family=family["code"])

    def settle(self, _: str) -> None:
        branches = self.terminal.query("tree", concept=self.focus)
        codes = [m for branch in branches for m in branch["members"] if m["ticked"] is not None]
        if not codes:
            raise PhenoloopError("Every code around this concept is decided.")
        while True:
            self.terminal.say(tree_text(branches))
            text = self.terminal.ask(
                "Numbers to tick or untick, `ok` to accept the ticked and reject the rest "
                "(Enter cancels):"
            )
            if text.lower() in ("", "ok"):
                break
            for code in _picked(text, codes, strict=False):
                code["ticked"] = not code["ticked"]
        if text:
            ticked, unticked = (
                [c["code"] for c in codes if c["ticked"] is t] for t in (True, False)
            )
            self.decide("settle", codes=ticked, unticked=unticked)

    def give(self, proposal: Proposal, text: str) -> None:
        others = [name for name in self.names if name != self.focus]
        if not text:
            self._list(others)
            text = self.terminal.ask("To which concept? A number, or a new name:")
        if not text:
            return
        to = _name_or_numbered(text, others)
        self.decide("give", **proposal["subject"], to=to)
        if to.casefold() not in map(str.casefold, self.names) and (known := self._in_library(to)):
            self.terminal.say(
                f"The library has {known}. Saving will ask whether to merge, rename or replace."
            )

    def rename(self, text: str) -> None:
        if text := text or self.terminal.ask("Its new name:"):
            self.decide("rename", to=text)

    def start(self, name: str) -> None:
        if not (name := name or self.terminal.ask("Name the concept (Enter for suggestions):")):
            self._start_suggested()
            return
        workspace = self.terminal.session.host.workspace
        if parse_reference(name)[1]:
            self.decide(**start_from(workspace, name).model_dump())
            return
        if known := self._in_library(name):
            self.terminal.say(
                f"The library has {known}. To build on it, cancel and type: c {known}"
            )
        if codes := self._find(name):
            self.decide("start", concept=name, codes=codes)

    def turn(self, text: str) -> None:
        following = self.names[(self.names.index(self.focus) + 1) % len(self.names)]
        self.decide("focus", concept=_name_or_numbered(text, self.names) if text else following)

    def add(self, text: str) -> None:
        if codes := self._find(text or self.terminal.ask("A word or a code:")):
            self.decide("add", codes=codes)

    def pin(self, text: str) -> None:
        text = text or self.terminal.ask("A whole number, or `free` to unpin:")
        if text == "free":
            self.decide("pin", threshold=None)
        elif re.fullmatch("[0-9]{1,7}", text):
            self.decide("pin", threshold=int(text))
        elif text:
            raise PhenoloopError("A threshold is a whole number, 1 or more.")

    def change(self, reason: str) -> None:
        codes = self.view["concepts"][self.names.index(self.focus)]["codes"]
        self._list([f"{code['verdict']}: {named(code)}" for code in codes])
        for code in _picked(self.terminal.ask("Which should be the other way?"), codes):
            action = "reject" if code["verdict"] == "accepted" else "accept"
            self.decide(action, code=code["code"], reason=reason or None)

    def _in_library(self, name: str) -> str | None:
        with suppress(NotFoundError):
            return get_working(self.terminal.session.host.workspace, name).ref
        return None

    def _start_suggested(self) -> None:
        if not (seeds := self.terminal.query("seeds", limit=8)):
            raise PhenoloopError("No code is left to suggest.")
        self.terminal.say(numbered(seeds))
        for seed in _picked(self.terminal.ask("Start from which?"), seeds):
            name = self.terminal.ask(f"Name it [{seed['concept']}]:") or seed["concept"]
            self.decide("start", concept=name, codes=[seed["code"]])

    def _find(self, text: str) -> list[str]:
        """Search until the curator picks codes, types them in full, or gives up."""
        while text:
            if all(re.fullmatch(r"[^:]+:.+", word) for word in text.split()):
                return [word.rstrip(",") for word in text.split()]
            found = self.terminal.query("search", text=text, limit=MATCHES)
            self.terminal.say(numbered(found) or f"No code matches {text!r}.")
            picks = "Pick by number, or type other" if found else "Type other"
            text = self.terminal.ask(f"{picks} words or a code (Enter cancels):")
            if found and (picked := _picked(text, found, strict=False)):
                return [code["code"] for code in picked]
        self.terminal.say("Cancelled.")
        return []

    def _list(self, lines: Sequence[str]) -> None:
        for number, line in enumerate(lines, 1):
            self.terminal.say(f"  {number:2}  {line}")


def _picked(text: str, items: Sequence[Item], *, strict: bool = True) -> list[Item]:
    """The items whose numbers were typed, singly or as in `3-7`."""
    text = re.sub(r"\b([0-9]{1,5})-([0-9]{1,5})\b", _spelled_out, text)
    by_number = {str(number): item for number, item in enumerate(items, 1)}
    numbers = dict.fromkeys(text.replace(",", " ").split())
    if numbers.keys() <= by_number.keys():
        return [by_number[number] for number in numbers]
    if strict:
        raise PhenoloopError(f"Type numbers from 1 to {len(items)}.")
    return []


def _spelled_out(span: re.Match[str]) -> str:
    return " ".join(map(str, range(int(span[1]), int(span[2]) + 1))) or span[0]


def _name_or_numbered(text: str, names: Sequence[str]) -> str:
    return _picked(text, names)[0] if text.isdecimal() and text not in names else text
