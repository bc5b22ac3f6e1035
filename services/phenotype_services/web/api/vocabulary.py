"""The names of codes. Nothing here comes from patients' rows."""

import re
from typing import Annotated

from fastapi import APIRouter, Query

from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.vocabulary.find import find_codes
from phenotype_lib.vocabulary.search import MAX_QUERY
from phenotype_services.web.access import Space, Viewer
from phenotype_services.web.fields import JSON, PREFIX

MAX_FAMILIES = 20

router = APIRouter(prefix=f"{PREFIX}/vocabulary", tags=["Vocabulary"])


@router.get("/search")
def search_vocabulary(
    workspace: Space,
    _caller: Viewer,
    text: Annotated[str, Query(max_length=MAX_QUERY)],
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> dict[str, list[JSON]]:
    """The codes that match a few words or the start of a code."""
    return {"matches": find_codes(workspace, text, limit=limit).to_dicts()}


@router.get("/names")
def name_codes(
    workspace: Space, _caller: Viewer, code: Annotated[list[str], Query(max_length=200)]
) -> dict[str, list[JSON]]:
    """The name of each `code`, or null. A prefix that ends in `*` gets its family's name."""
    vocabulary = load_vocabulary(workspace)
    names = vocabulary.names(code)
    prefixes = [each for each in code if re.fullmatch(r"\w+:\w[\w.]*\*", each)][:MAX_FAMILIES]
    names |= {prefix: vocabulary.family_name(prefix.rstrip("*.")) for prefix in prefixes}
    return {"names": [{"code": each, "name": names.get(each)} for each in code]}
