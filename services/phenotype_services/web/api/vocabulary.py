"""The names of codes."""

import re
from typing import Annotated

from fastapi import Query
from typing_extensions import TypedDict

from phenotype_lib.review.describe import NamedCode
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.vocabulary.find import find_codes
from phenotype_lib.vocabulary.search import MAX_QUERY
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.fields import PREFIX
from phenotype_services.web.small_cell_suppression import callers_reader, gated_router

MAX_FAMILIES = 20

router = gated_router(f"{PREFIX}/vocabulary", "Vocabulary")


class NameMatches(TypedDict):
    matches: list[NamedCode]


class CodeNames(TypedDict):
    names: list[NamedCode]


@router.get("/search")
def search_vocabulary(
    workspace: Space,
    _caller: Viewer,
    text: Annotated[str, Query(max_length=MAX_QUERY)],
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> NameMatches:
    """The codes that match a few words or the start of a code."""
    found = find_codes(workspace, text, limit=limit).select("code", "name")
    return {"matches": [{"code": code, "name": name} for code, name in found.rows()]}


@router.get("/names")
def name_codes(
    workspace: Space, caller: Viewer, code: Annotated[list[str], Query(max_length=200)]
) -> CodeNames:
    """The name of each `code`, or null. A prefix that ends in `*` gets its family's name.

    Curators also get the datasets' own names, except those of rare local codes.
    """
    vocabulary = load_vocabulary(workspace)
    names = vocabulary.names(code) if caller.role == "viewer" else callers_reader().names(code)
    prefixes = [each for each in code if re.fullmatch(r"\w+:\w[\w.]*\*", each)][:MAX_FAMILIES]
    names |= {prefix: vocabulary.family_name(prefix.rstrip("*.")) for prefix in prefixes}
    return {"names": [{"code": each, "name": names.get(each)} for each in code]}
