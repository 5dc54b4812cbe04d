"""Excludes cached attributes from serialisation."""

from typing import Any


class Caching:
    """Attributes with a leading underscore are caches: rebuilt on demand, and never saved."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
