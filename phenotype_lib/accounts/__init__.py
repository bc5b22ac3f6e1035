"""Who may use the service: accounts, their roles, and the secrets that prove who they are."""

from phenotype_lib.accounts.rules import ForbiddenError, require_second_person

__all__ = ["ForbiddenError", "require_second_person"]
