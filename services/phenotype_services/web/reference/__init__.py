"""The OpenAPI document: what FastAPI makes of the routes, with meanings and examples added."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI

from phenotype_services.web.reference.examples import add_examples
from phenotype_services.web.reference.meanings import add_meanings

OVERVIEW = Path(__file__).with_name("overview.md").read_text("utf-8")


def document(app: FastAPI) -> dict[str, Any]:
    """Made when it is first asked for, so that the service starts no later for it."""
    if not hasattr(app.state, "reference"):
        made = app.openapi()
        operations = [each for methods in made["paths"].values() for each in methods.values()]
        add_meanings(app, made["components"]["schemas"], operations)
        add_examples(made["paths"])
        app.state.reference = made
    return app.state.reference
