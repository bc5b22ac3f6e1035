"""What all commands share: `--workspace`, `--json`, and how results and errors are shown."""

import functools
import json
import pkgutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phenotype_lib.core.errors import PhenoloopError, describe
from phenotype_lib.tables.encoding import text_encoding

if TYPE_CHECKING:
    from phenotype_lib.core.executor import Executor
    from phenotype_lib.workspace import Workspace

Callback = Callable[..., Any]
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_PATH = click.Path(exists=True, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
# These last for hours, and guard each piece of work on its own or read only what a session keeps.
_BESIDE_CLEANUP = ("cleanup", "curate", "demo", "elicit", "launch", "schedule", "serve", "worker")


class PackageGroup(click.Group):
    """Its subcommands are the `command` of each module in a package, imported when needed."""

    def __init__(self, *args: Any, package: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.package = package

    def _modules(self) -> dict[str, str]:
        found = pkgutil.iter_modules(import_module(self.package).__path__)
        return {m.name.rstrip("_").replace("_", "-"): m.name for m in found if m.name[0] != "_"}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = self._modules().get(cmd_name)
        return import_module(f"{self.package}.{module}").command if module else None


class Invocation:
    """One run of a command."""

    def __init__(self, path: Path | None, as_json: bool, resources: ExitStack) -> None:
        self.path, self.as_json, self.resources = path, as_json, resources
        self._stdout = sys.stdout

    @functools.cached_property
    def workspace(self) -> "Workspace":
        """No cleanup starts until the command has ended."""
        from phenotype_lib.workspace import Workspace, locks

        workspace = Workspace(self.path)
        if click.get_current_context().info_name not in _BESIDE_CLEANUP:
            self.resources.enter_context(locks.using_store(workspace))
        return workspace

    @functools.cached_property
    def executor(self) -> "Executor":
        from phenotype_flows.executor import open_executor

        return self.resources.enter_context(open_executor(self.workspace))

    @property
    def user(self) -> str:
        from phenotype_lib.workspace.workspace import local_user

        return local_user()

    def emit(self, data: Mapping[str, object], text: str) -> None:
        """Print the result, once: `data` under `--json`, else `text`."""
        shown = json.dumps(data, default=str, allow_nan=False) if self.as_json else printable(text)
        click.echo(shown, file=self._stdout)


def printable(text: str) -> str:
    """Names and notes come from users' files, and must not steer the terminal."""
    return "".join(c if c == "\n" or c.isprintable() else " " for c in text)


def note(text: str) -> None:
    """A warning or a word on progress, on standard error."""
    click.echo(printable(text), err=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Plain aligned columns, with numbers to the right."""
    from tabulate import tabulate

    raw = list(rows)
    rows = [["" if cell is None else _cell(cell) for cell in row] for row in raw]
    numeric = [any(isinstance(row[n], int | float) for row in raw) for n in range(len(header))]
    align = ["right" if is_number else "left" for is_number in numeric] if rows else None
    return tabulate(rows, header, disable_numparse=True, colalign=align)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if type(value) is int else str(value)


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"phenoloop.{option.name}"] = value


def shared_options(function: Callback) -> Callback:
    """`--workspace` and `--json`, which may stand before or after a command's name."""
    shared = functools.partial(click.option, expose_value=False, callback=_remember)
    workspace = shared("--workspace", type=FOLDER, help="Default: $PHENOLOOP_WORKSPACE.")
    as_json = shared("--json", is_flag=True, help="Print the result as one JSON object.")
    return workspace(as_json(function))


def encoding_option(function: Callback) -> Callback:
    """`--encoding`, for a command that reads users' files."""

    def state(context: click.Context, option: click.Parameter, name: str | None) -> None:
        try:
            context.with_resource(text_encoding(name))
        except PhenoloopError as error:
            raise click.BadParameter(str(error)) from None

    help = "Of files that are not UTF-8, UTF-16 or Windows-1252, such as cp1250."
    option = click.option(
        "--encoding", metavar="NAME", expose_value=False, callback=state, help=help
    )
    return option(function)


def invocation(function: Callback) -> Callback:
    """Pass an `Invocation` as the first argument, and show failures without a traceback."""

    @shared_options
    @functools.wraps(function)
    def run(**arguments: Any) -> None:
        meta = click.get_current_context().meta
        resources = ExitStack()
        call = Invocation(meta.get("phenoloop.workspace"), "phenoloop.json" in meta, resources)
        try:
            with resources:
                if call.as_json:  # whatever else is printed must not spoil the object
                    resources.enter_context(redirect_stdout(sys.stderr))
                function(call, **arguments)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if call.as_json:
                call.emit({"error": describe(error)}, "")
            raise click.ClickException(printable(describe(error))) from None

    return run
