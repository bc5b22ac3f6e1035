"""Names in addresses. A name may hold a slash, so routes are matched before %2F is decoded."""

from urllib.parse import quote, unquote

from starlette.convertors import StringConvertor, register_url_convertor
from starlette.types import Scope


class _Segment(StringConvertor):
    def convert(self, value: str) -> str:
        return unquote(value)

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


def keep_path_encoded(scope: Scope) -> None:
    scope["path"] = scope["raw_path"].decode("latin-1")


register_url_convertor("name", _Segment())
