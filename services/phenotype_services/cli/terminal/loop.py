"""Shows a session, reads a line, and stores the decision, until the user leaves.

A line is a key and, optionally, some text for it: `r not a sleep disorder`. So a script can type
whatever a person can.
"""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol

import click
from typing_extensions import TypeVar

from phenotype_lib.core.errors import ConflictError, PhenoloopError
from phenotype_lib.core.names import checked_name
from phenotype_lib.library.conflicts import MERGE, RENAME, REPLACE, DraftConflictError
from phenotype_lib.session import log
from phenotype_lib.session.engine import Decision, Options, Position
from phenotype_lib.workspace import artefacts
from phenotype_services.cli.common import Invocation, note, printable
from phenotype_services.sessions.host import HostedSession, open_host

View = TypeVar("View", bound=Position, default=Any)


@dataclass(frozen=True)
class Action:
    key: str
    label: str
    run: Callable[[str], None]
    """Takes the text that was typed after the key."""


class Screen(Protocol[View]):
    def text(self, view: View) -> str:
        """What to show whenever the session has changed."""

    def actions(self, terminal: "Terminal[View]") -> Sequence[Action]:
        """What can be done now. The loop adds u (undo), d (done) and q (quit)."""


class Terminal(Generic[View]):
    """The session as a screen's actions use it."""

    def __init__(self, session: HostedSession[View], user: str) -> None:
        self.session, self.user = session, user
        self.view = session.view()
        self.drafts: list[str] = []
        self.open = True

    def decide(self, decision: Decision) -> None:
        try:
            self.view = self.session.decide(decision, user=self.user, step=self.view["step"])
        except ConflictError:
            self.view = self.session.view()
            raise

    def save(self, options: Options) -> None:
        """Store what is on the screen as drafts, and leave."""
        try:
            options = options | {"step": self.view["step"]}
            self.drafts, self.open = self.session.save(user=self.user, options=options), False
        except DraftConflictError:
            raise
        except ConflictError:
            self.view = self.session.view()
            raise

    def query(self, name: str, **arguments: object) -> Any:
        return self.session.query(name, arguments)

    def say(self, text: str) -> None:
        lines = printable(text).split("\n")
        click.echo("\n".join(map(_wrapped, lines) if sys.stdout.isatty() else lines))

    def ask(self, prompt: str) -> str:
        """One line. The end of the input, or Ctrl-C, leaves the session."""
        try:
            line = input(f"{printable(prompt)} ")
        except (EOFError, KeyboardInterrupt):
            raise click.Abort from None
        if not sys.stdin.isatty():  # keeps a script's transcript readable
            self.say(line)
        return line.strip()


def run_session(
    call: Invocation,
    screen: Screen,
    *,
    kind: str,
    cohort: str,
    settings: Options,
    resume: str | None = None,
    new: bool = False,
    saving: Options | None = None,
) -> None:
    """Hold a session, and print its last view as the command's result.

    `settings` holds only what the user gave. Any setting begins a new session, unless the user's
    last one on the cohort has the same. `saving` holds the options for storing drafts.
    """
    record = _chosen_session(call, kind, checked_name(cohort, "cohort"), settings, resume, new)
    latest = artefacts.latest(call.workspace, "cohort", record.cohort)
    if latest and latest.id != record.cohort_artefact:
        note("The cohort has been rebuilt since. This session keeps the build that it began on.")
    with open_host(call.workspace) as host:
        terminal = Terminal(host.session(record.id), call.user)
        try:
            _read_commands(terminal, screen, saving or {})
        except click.Abort:
            terminal.say("")
    if terminal.drafts:
        names = shlex.join(terminal.drafts)
        last = f"Saved as drafts. Next: phenoloop library approve {names}"
    else:
        last = f"Every decision is stored. Go on later with --resume {record.id}"
    call.emit(terminal.view | {"drafts": terminal.drafts}, last)


def _chosen_session(
    call: Invocation,
    kind: str,
    cohort: str,
    settings: Options,
    resume: str | None,
    new: bool,
) -> log.SessionRecord:
    if resume:
        record = log.get_session(call.workspace, resume)
        if (record.kind, record.cohort) != (kind, cohort):
            raise PhenoloopError(f"Session {resume} is one of {record.kind} on {record.cohort!r}.")
        if new or not _has_settings(record, settings):
            raise PhenoloopError("A session keeps its settings. Give --resume without them.")
        return record
    own = (
        [] if new else log.find_sessions(call.workspace, kind=kind, cohort=cohort, owner=call.user)
    )
    if own and _has_settings(own[0], settings):
        note(f"Resuming session {own[0].id} where it was. --new begins another.")
        return own[0]
    return log.create_session(
        call.workspace, kind=kind, cohort=cohort, settings=settings, owner=call.user, reuse=True
    )


def _has_settings(record: log.SessionRecord, settings: Options) -> bool:
    return all(record.settings.get(key) == value for key, value in settings.items())


def _read_commands(terminal: Terminal, screen: Screen, saving: Options) -> None:
    shown = None
    while terminal.open:
        actions = [*screen.actions(terminal), *_common_actions(terminal, saving)]
        if terminal.view is not shown:
            shown = terminal.view
            terminal.say(f"\n{screen.text(shown)}\n\n{_menu(actions)}")
        key, _, text = terminal.ask(">").partition(" ")
        typed = key.lower()
        action = next((a for a in actions if typed in (a.key, a.label.lower())), None)
        try:
            if action:
                action.run(text.strip())
            else:
                terminal.say(f"Type a key, then Enter. These work here:\n{_menu(actions)}")
        except PhenoloopError as error:
            terminal.say(str(error))


def _common_actions(terminal: Terminal, saving: Options) -> list[Action]:
    def leave(_: str) -> None:
        terminal.open = False

    def save(notes: str) -> None:
        options = saving | ({"notes": notes} if notes else {})
        while True:
            try:
                terminal.save(options)
                return
            except DraftConflictError as error:
                if (answer := _conflict_options(terminal, error)) is None:
                    terminal.say("Nothing was saved.")
                    return
                options |= answer

    undo = Action("u", "undo", lambda _: terminal.decide({"action": "undo"}))
    always = [Action("d", "done: save drafts", save), Action("q", "quit", leave)]
    return [undo, *always] if terminal.view["can_undo"] else always


def _conflict_options(terminal: Terminal, error: DraftConflictError) -> Options | None:
    """The options with which to save again. A choice is typed in full, never as a stray key."""
    terminal.say("\n".join(conflict.text for conflict in error.conflicts))
    choice = terminal.ask(f"Type {' or '.join(error.choices)} (Enter cancels):").lower()
    if choice not in error.choices:
        return None
    if choice != RENAME:
        seen = [conflict.hash for conflict in error.conflicts]
        return {MERGE: choice == MERGE, REPLACE: choice == REPLACE, "seen": seen}
    for conflict in error.conflicts:
        if not (name := terminal.ask(f"A new name for {conflict.name}:")):
            return None
        if terminal.view["kind"] != "curation":
            return {"name": name}
        terminal.decide({"action": "rename", "concept": conflict.name, "to": name})
    return {}


def _wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()) + 2)
    width = max(shutil.get_terminal_size().columns, 40)
    return textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False)


def _menu(actions: Sequence[Action]) -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    lines = [""]
    for item in (f"[{action.key}] {action.label}" for action in actions):
        if len(lines[-1]) + len(item) > width:
            lines.append("")
        lines[-1] += f"{item}  "
    return "\n".join(line.rstrip() for line in lines)
