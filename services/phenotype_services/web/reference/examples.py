"""Gives each route its example from examples.yaml, as a command to paste."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

import yaml

_VARIABLE = re.compile(r"\$[A-Z_]+")


def add_examples(paths: dict[str, dict[str, dict[str, Any]]]) -> None:
    examples = yaml.safe_load(Path(__file__).with_name("examples.yaml").read_text("utf-8"))
    routes = {
        operation["operationId"]: (method, path, operation)
        for path, methods in paths.items()
        for method, operation in methods.items()
    }
    for number, (name, example) in enumerate(examples.items(), 1):
        command = _command(*routes[name], example)
        if earlier := example.get("after"):
            changed = example.get("after_with", {}) | {"output": "/dev/null"}
            first = _command(*routes[earlier], examples[earlier] | changed)
            command = f"{first}\n{command}"
        routes[name][2]["x-example"] = {
            "number": number,
            "command": command,
            "answer": example.get("answer"),
            "keep": example.get("keep", {}),
        }


def _command(method: str, path: str, operation: dict[str, Any], example: dict[str, Any]) -> str:
    address = re.sub(r"\{\w+\}", example.get("at", ""), path)
    query = f"?{example['query']}" if "query" in example else ""
    verb = "" if method == "get" else f"-X {method.upper()} "
    lines = [f'curl -sS {verb}"$URL{address}{query}"']
    if operation.get("security") == [{"token": ["browser"]}]:
        lines.append('-b "$COOKIE" -H "X-CSRF-Token: $CSRF"')
    elif "security" in operation:
        lines.append(f'-H "Authorization: Bearer {example.get("token", "$TOKEN")}"')
    if "output" in example:
        lines.append(f"-o {example['output']}")
    if "file" in example:
        lines.append(f"--data-binary {shlex.quote(example['file'])}")
    elif (body := example.get("body")) is not None:
        quoted = shlex.quote(body if isinstance(body, str) else json.dumps(body))
        lines.append("--json " + _VARIABLE.sub(lambda found: f"'{found[0]}'", quoted))
    return " \\\n  ".join(lines)
