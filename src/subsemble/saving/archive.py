"""Save and load fitted models, without running any code from the file.

A model file is a zip archive. This package's objects are JSON and NumPy arrays, which depend on no
library's version. Anything else, such as a user's estimator, is stored by skops.
"""

import io
import json
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from sklearn.utils.validation import check_is_fitted

from subsemble.files.writing import atomic_path
from subsemble.report import ModelFileError
from subsemble.runtime.tags import TAG_OF
from subsemble.saving.foreign import dump_foreign, load_foreign
from subsemble.saving.probe import make_probe, verify_probe
from subsemble.saving.schema import extract_state
from subsemble.saving.upgrades import restore, upgrade_metadata

FORMAT = 3  # increment it whenever an older release would misread a new file
_HEADER, _STATE, _FOREIGN = "subsemble.json", "state.json", "foreign.skops"


def save(
    model: Any, path: str | os.PathLike[str], *, metadata: dict[str, Any] | None = None
) -> None:
    """Write a fitted model atomically.

    Parameters
    ----------
    model : fitted estimator
    path : str or path
    metadata : dict, optional
        Stored with the model, as JSON.

    Examples
    --------
    >>> import subsemble
    >>> model = subsemble.SuperLearnerRegressor(["linear"]).fit([[x] for x in range(9)], range(9))
    >>> subsemble.save(model, "line.model")
    >>> subsemble.load("line.model").predict([[2.5]]).round(3)
    array([2.5])
    """
    check_is_fitted(model)
    packer = _Packer()
    state = {"model": packer.pack(model), "objects": packer.objects}
    header = {"format": FORMAT, "release": version("subsemble"), "metadata": metadata or {}}
    with atomic_path(path) as temporary, ZipFile(temporary, "w") as archive:

        def write_member(name: str, data: str | bytes) -> None:
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED, 1)  # no timestamp: reproducible

        for index, array in enumerate(packer.arrays):
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            write_member(f"{index}.npy", buffer.getvalue())
        if packer.foreign:
            data, header["packages"] = dump_foreign(packer.foreign)
            header["probe"] = make_probe(model) if header["packages"] else None
            write_member(_FOREIGN, data)
        write_member(_STATE, json.dumps(state))
        write_member(_HEADER, json.dumps(header))


def load(
    path: str | os.PathLike[str], *, trusted: Iterable[str | type] = (), check_versions: bool = True
) -> Any:
    """Read a model that `save` or the command line wrote.

    Parameters
    ----------
    path : str or path
    trusted : classes or their full names
        Types in the file that neither subsemble nor skops trusts by default, such as your learners.
    check_versions : bool
        If the model holds estimators of a package whose version has changed, verify that its
        predictions on the stored probe rows are unchanged.

    Returns
    -------
    estimator
        Fitted, as it was saved. `save` has an example.
    """
    return load_with_metadata(path, trusted=trusted, check_versions=check_versions)[0]


def load_with_metadata(
    path: str | os.PathLike[str], *, trusted: Iterable[str | type] = (), check_versions: bool = True
) -> tuple[Any, dict[str, Any]]:
    try:
        with ZipFile(path) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["format"] > FORMAT:
                release = header["release"]
                raise ModelFileError(f"it is from a newer release, {release}. Upgrade subsemble.")
            foreign: list[Any] = []
            version_changes = ""
            if _FOREIGN in archive.namelist():
                data = archive.read(_FOREIGN)
                foreign, version_changes = load_foreign(data, trusted, header["packages"])
            state = json.loads(archive.read(_STATE))
            unpacker = _Unpacker(archive, foreign)
            for packed in state["objects"]:
                unpacker.objects.append(unpacker.unpack(packed))
            model = unpacker.unpack(state["model"])
            if check_versions and version_changes:
                verify_probe(model, header.get("probe"), version_changes)
            return model, upgrade_metadata(header["metadata"], header["format"])
    except (ModelFileError, ImportError) as error:
        raise ModelFileError(t"Cannot load {path}: {error}") from None
    except (BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        cause = "it is truncated, corrupt, or not a subsemble model"
        raise ModelFileError(f"Cannot load {path}: {cause}.") from error


@dataclass
class _Packer:
    """Converts a model to JSON-compatible values. A shared object is stored once."""

    objects: list[Any] = field(default_factory=list)  # each refers only to earlier ones
    arrays: list[np.ndarray | np.generic] = field(default_factory=list)
    foreign: list[Any] = field(default_factory=list)
    seen: dict[int, tuple[int, Any]] = field(default_factory=dict)

    def pack(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return [self.pack(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self.pack(list(value))}
        if type(value) is dict:
            return {"dict": [self.pack(list(pair)) for pair in value.items()]}
        if id(value) not in self.seen:
            self.objects.append(self._pack_object(value))
            self.seen[id(value)] = len(self.objects) - 1, value  # the reference keeps id() unique
        return {"object": self.seen[id(value)][0]}

    def _pack_object(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"cells": self.pack(value.ravel().tolist()), "shape": value.shape}
        if isinstance(value, np.ndarray | np.generic):
            self.arrays.append(value)
            return {"array" if isinstance(value, np.ndarray) else "scalar": len(self.arrays) - 1}
        if type(value) in TAG_OF:
            state = {key: self.pack(item) for key, item in extract_state(value).items()}
            return {"class": TAG_OF[type(value)], "state": state}
        self.foreign.append(value)
        return {"foreign": len(self.foreign) - 1}


@dataclass
class _Unpacker:
    archive: ZipFile
    foreign: list[Any]
    objects: list[Any] = field(default_factory=list)

    def unpack(self, packed: Any) -> Any:
        match packed:
            case list():
                return [self.unpack(item) for item in packed]
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": pairs}:
                return dict(self.unpack(pairs))
            case {"object": index}:
                return self.objects[index]
            case {"foreign": index}:
                return self.foreign[index]
            case {"cells": cells, "shape": shape}:
                return np.fromiter(self.unpack(cells), object).reshape(shape)
            case {"array": index} | {"scalar": index}:
                array = np.load(io.BytesIO(self.archive.read(f"{index}.npy")), allow_pickle=False)
                return array if "array" in packed else array[()]
            case {"class": tag, "state": state}:
                return restore(tag, {key: self.unpack(item) for key, item in state.items()})
        return packed
