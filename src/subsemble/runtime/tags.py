"""The registry of stable tags that identify classes in model files."""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASS_OF: dict[str, type] = {}
TAG_OF: dict[type, str] = {}


def saved_as(tag: str) -> Callable[[Class], Class]:
    """Register a class for serialisation. It may be moved or renamed, but `tag` must not change."""

    def register(cls: Class) -> Class:
        # Reloading a module registers a new class object with the same qualified name.
        if str(CLASS_OF.get(tag, cls)) != str(cls):
            raise ValueError(f"tag={tag!r} of {cls} is already in use by {CLASS_OF[tag]}.")
        CLASS_OF[tag], TAG_OF[cls] = cls, tag
        return cls

    return register
