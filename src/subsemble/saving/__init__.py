"""Model files: the archive, other libraries' objects in it, and the upgrades of older formats."""

from subsemble.saving.archive import load, load_with_metadata, save

__all__ = ["load", "load_with_metadata", "save"]
