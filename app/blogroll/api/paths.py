"""Ids in paths."""

from starlette.convertors import PathConvertor, register_url_convertor


class _AnyText(PathConvertor):
    """Starlette's own `path` stops at a line break, so `a%0A` would name the same record as `a`."""

    regex = "(?s:.+)"


def id_segment(name: str) -> str:
    """Return the pattern for a last segment that may hold any character, slashes included."""
    register_url_convertor("id", _AnyText())
    return f"{{{name}:id}}"
