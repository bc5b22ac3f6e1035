"""The roles. Each may do all that those before it may."""

from typing import Literal, get_args

Role = Literal["viewer", "curator", "approver", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
