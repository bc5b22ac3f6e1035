"""Review of the library's entries: what changed, approval, release and deprecation."""

from phenotype_lib.review.life_cycle import (
    approve,
    approve_all,
    comment,
    deprecate,
    release_texts,
    send_back,
    submit,
)

__all__ = ["approve", "approve_all", "comment", "deprecate", "release_texts", "send_back", "submit"]
