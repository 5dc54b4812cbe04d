"""Validate the config against its schema, with messages that name the key."""

import re
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from subsemble.experiments.config.errors import ConfigError, format_unknown_name

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_TEXT_KEYS = {
    *("description", "digest", "drop", "file", "files", "folder", "groups", "keep", "label"),
    *("missing", "name", "number", "peer_scores", "peers", "sheet", "signal", "target"),
    *("caption", "color", "event", "event_value", "marker", "style"),
    *("test", "text", "time", "weights"),
}


def restore_types(value: Any, text_keys: Container[str] = _TEXT_KEYS) -> Any:
    """Parse values that arrive as text: YAML's `1e-3`, and the other scalars in `--config`."""
    match value:
        case dict():
            return {key: _restore_entry_types(key, item, text_keys) for key, item in value.items()}
        case list():
            return [restore_types(item, text_keys) for item in value]
        case "true" | "True" | "TRUE" | "false" | "False" | "FALSE":
            return value.lower() == "true"
        case "null" | "Null" | "NULL" | "None" | "~":
            return None
        case str() | float() if _NUMBER.fullmatch(str(value)):
            # `1e3` is a count, but scikit-learn distinguishes the fraction 1.0 from the count 1.
            number = float(value)
            is_fold_count = number.is_integer() and (number > 1 or "." not in str(value))
            return int(number) if is_fold_count else number
    return value


def _restore_entry_types(key: str, value: Any, text_keys: Container[str]) -> Any:
    if key in ("settings", "constants"):  # These hold user-defined keys.
        return restore_types(value, text_keys={"name"})
    if key in text_keys and not isinstance(value, dict):
        return value
    return restore_types(value, text_keys)


class Schema:
    def __init__(self, path: Path) -> None:
        self._schema = yaml.safe_load(path.read_text(encoding="utf-8"))

    def validate(self, config: dict[str, Any]) -> None:
        self._raise_first(Draft202012Validator(self._schema).iter_errors(config))

    def validate_entry(self, value: Any, definition: str, key: str) -> None:
        """Validate one data set or method, after a sweep has changed it."""
        part = {"$defs": self._schema["$defs"], "$ref": f"#/$defs/{definition}"}
        self._raise_first(Draft202012Validator(part).iter_errors(value), key)

    @staticmethod
    def _raise_first(errors: Iterable[ValidationError], *prefix: str) -> None:
        # A misspelled key also causes a missing required key, so report it first.
        error = min(errors, key=lambda e: e.validator != "additionalProperties", default=None)
        if error is not None:
            key = ".".join(map(str, (*prefix, *error.absolute_path)))
            raise ConfigError(key or "top level", _format_error(error))


def _format_error(error: Any) -> str:
    schema = error.validator_value if error.validator == "not" else error.schema
    match error.validator:
        case "additionalProperties":
            known = schema["properties"]
            key = next(key for key in error.instance if key not in known)
            return format_unknown_name(key, known, "key")
        case "oneOf":
            return schema["description"]
        case "enum" | "not" if "description" in schema:
            return f"{error.instance!r} {schema['description']}"
        case "enum":
            return format_unknown_name(error.instance, error.validator_value, "value")
    return error.message
