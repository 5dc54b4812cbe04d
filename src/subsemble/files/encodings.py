"""Choose the encoding of a file whose `encoding` option is not set."""

import chardet
from chardet import EncodingEra

from subsemble.files.messages import TableError, log_warning
from subsemble.report import Option

# A table has little prose, so several code pages score alike. Prefer the most common one.
_PRIORS = {"cp1252": 1.5}


def detect_encoding(content: bytes, filename: str, trained: str | None) -> str:
    """Return a Unicode encoding if one is detected, else the training file's, else a guess."""
    candidates = chardet.detect_all(
        content,
        ignore_threshold=True,
        encoding_era=EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO,
        prefer_superset=True,
        compat_names=False,
    )
    best = max(candidates, key=lambda c: c["confidence"] * _PRIORS.get(str(c["encoding"]), 1))
    if (encoding := best["encoding"]) is None:
        raise TableError(
            t"cannot detect a text encoding, and the suffix is not that of a supported binary "
            t"format. Set {Option('encoding')} if the file is text."
        )
    if encoding.startswith("utf"):
        return encoding
    if trained is None:
        log_warning(
            t"{filename} is not Unicode, and its encoding was guessed to be {encoding}. "
            t"If names or categories look wrong, set {Option('encoding')}."
        )

    return trained or encoding
