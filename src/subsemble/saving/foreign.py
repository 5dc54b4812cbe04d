"""Other libraries' objects in a model file, which skops stores."""

import io
import json
import re
import warnings
from collections.abc import Iterable
from typing import Any
from zipfile import ZipFile

from sklearn.exceptions import InconsistentVersionWarning

from subsemble.report import ModelFileError, Option
from subsemble.runtime.tags import TAG_OF
from subsemble.saving.probe import describe_version_changes, get_package_version
from subsemble.saving.upgrades import restore

_SPLITTER = re.compile(r"sklearn\.model_selection\._split\.\w*(KFold|Split|Out)")


class StandIn:
    """A placeholder for a subsemble object inside a foreign one, such as a Pipeline.

    skops would restore the object by its class path; the placeholder restores it by its tag.
    Model files store this class's own path, so it cannot be renamed or moved.
    """

    def __setstate__(self, stored: tuple[str, dict[str, Any] | None]) -> None:
        tag, state = stored
        restored = restore(tag, state or {})
        vars(self).update(vars(restored))
        self.__class__ = type(restored)


def dump_foreign(objects: list[Any]) -> tuple[bytes, dict[str, str]]:
    """Serialize with skops. Also return the versions of the packages that estimators use."""
    import skops.io  # The import takes almost a second.

    try:
        tags = {_get_class_path(cls): tag for cls, tag in TAG_OF.items()}
        data = _insert_placeholders(skops.io.dumps(objects), tags)
        types = skops.io.get_untrusted_types(data=data)
        skops.io.loads(data, trusted=types)  # A lambda, for example, saves but cannot load.
    except Exception as error:
        raise ModelFileError(f"A part of this model can only be pickled: {error}") from error
    if not any(hasattr(value, "fit") for value in objects):
        return data, {}
    return data, {name: get_package_version(name) for name in sorted(_get_packages(types))}


def load_foreign(
    data: bytes, trusted: Iterable[str | type], saved_versions: dict[str, str]
) -> tuple[list[Any], str]:
    """Return the objects, and a description of the package versions that changed since saving."""
    import skops.io

    data = _insert_placeholders(data, tags={})  # Format 1 stored no placeholders.
    types = skops.io.get_untrusted_types(data=data)
    named = {cls if isinstance(cls, str) else _get_class_path(cls) for cls in (*trusted, StandIn)}
    if unknown := [name for name in types if name not in named and not _SPLITTER.fullmatch(name)]:
        raise ModelFileError(t"it holds {unknown}. If safe, list them in {Option('trusted')}.")
    # The file names these packages, so only those of trusted types may be imported.
    packages = _get_packages(types)
    versions = {name: saved for name, saved in saved_versions.items() if name in packages}
    changes = describe_version_changes(versions)
    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            return skops.io.loads(data, trusted=types), changes
    except Exception as error:
        if not changes:
            raise
        raise ModelFileError(
            f"it was saved with {changes}, and restoring its estimators raises {error!r}. "
            "Install the saved version, or fit again."
        ) from error


def _insert_placeholders(data: bytes, tags: dict[str, str]) -> bytes:
    """Replace subsemble objects in skops's schema. A class not in `tags` is tagged by its path."""

    def make_builtin_node(name: str, loader: str, content: Any) -> dict[str, Any]:
        node = {"__class__": name, "__module__": "builtins", "__loader__": loader}
        return node | {"content": content}

    def rewrite_node(node: dict[str, Any]) -> dict[str, Any]:
        module = node.get("__module__")
        if not isinstance(module, str) or not module.startswith("subsemble.") or module == __name__:
            return node
        if node["__loader__"] == "TupleNode":  # Named tuples occur only in caches.
            return node | {"__class__": "tuple", "__module__": "builtins"}
        path = f"{module}.{node['__class__']}"
        tag = make_builtin_node("str", "JsonNode", json.dumps(tags.get(path, path)))
        content = make_builtin_node("tuple", "TupleNode", [tag, node["content"]])
        return node | {"__class__": StandIn.__name__, "__module__": __name__, "content": content}

    with ZipFile(io.BytesIO(data)) as source, ZipFile(result := io.BytesIO(), "w") as target:
        for member in source.infolist():
            content: Any = source.read(member)
            if member.filename == "schema.json":
                content = json.dumps(json.loads(content, object_hook=rewrite_node))
            target.writestr(member, content)
    return result.getvalue()


def _get_packages(types: list[str]) -> set[str]:
    """Return the packages on which the estimators' predictions depend."""
    named = {name.partition(".")[0] for name in types} - {"subsemble"}
    return {"numpy", "pandas", "scipy", "sklearn", *named}


def _get_class_path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
