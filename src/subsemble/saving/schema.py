"""What a model file stores of each type: its `@saved_as` tag and its declared dataclass fields.

`tests/saving/format_N/schema.json` lists them, so a change to either fails a test.
"""

from dataclasses import MISSING, fields
from typing import Any

from sklearn.base import BaseEstimator

from subsemble.report import ModelFileError
from subsemble.runtime.tags import CLASS_OF

type State = dict[str, Any]


def extract_state(instance: Any) -> State:
    """Return the dataclass fields; for an estimator, its parameters and fitted attributes."""
    if isinstance(instance, BaseEstimator):
        return dict(vars(instance))
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def build_instance(tag: str, state: State) -> Any:
    """Build an instance without running `__init__`. Only a class with a tag can be built."""
    if (cls := CLASS_OF.get(tag)) is None:
        raise ModelFileError(f"no class of this release is @saved_as({tag!r}).")
    values = {field.name: state.get(field.name, field.default) for field in fields(cls)}
    if missing := [name for name, value in values.items() if value is MISSING]:
        raise ModelFileError(f"its {tag} lacks the fields {missing}.")
    instance: Any = object.__new__(cls)
    vars(instance).update(values | state if issubclass(cls, BaseEstimator) else values)
    return instance
