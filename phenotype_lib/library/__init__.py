"""Named, reviewed and versioned concepts, rules and models. Importing this loads no Polars."""

from phenotype_lib.library.catalogue import (
    Summary,
    all_versions,
    approved,
    get,
    get_draft,
    list_entries,
)
from phenotype_lib.library.conflicts import REFUSE, Base, DraftConflictError, OnConflict
from phenotype_lib.library.definitions import Concept, Definition, ModelDefinition, Rule
from phenotype_lib.library.drafts import discard_draft, rename_draft, save_draft, save_drafts
from phenotype_lib.library.entries import Draft, Entry
from phenotype_lib.library.evidence import Attachment, attach, attachments
from phenotype_lib.library.provenance import CodeDecision, Provenance
from phenotype_lib.library.writes import history

__all__ = [
    "REFUSE",
    "Attachment",
    "Base",
    "CodeDecision",
    "Concept",
    "Definition",
    "Draft",
    "DraftConflictError",
    "Entry",
    "ModelDefinition",
    "OnConflict",
    "Provenance",
    "Rule",
    "Summary",
    "all_versions",
    "approved",
    "attach",
    "attachments",
    "discard_draft",
    "get",
    "get_draft",
    "history",
    "list_entries",
    "rename_draft",
    "save_draft",
    "save_drafts",
]
