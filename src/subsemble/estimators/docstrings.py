"""Assemble each public estimator's docstring from those of its base classes."""

import re
from inspect import cleandoc

_HEADING = re.compile(r"^(\w+)\n-+$", re.MULTILINE)


def inherit_docstring[Public: type](cls: Public) -> Public:
    """Add the family's description, and the numpydoc sections of this package's base classes."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith(__package__)]
    parts = [_HEADING.split(cleandoc(base.__doc__ or "")) for base in bases]
    own, family = (each[0].strip() for each in parts[:2])
    sections: dict[str, list[str]] = {"Parameters": [], "Attributes": [], "Examples": []}
    for _, *rest in parts:
        for heading, text in zip(rest[::2], rest[1::2], strict=True):
            # The examples are written once, for SRT.
            sections[heading].append(re.sub(r"SRT\w+", cls.__name__, text.strip("\n")))
    joined = ["\n".join([name, "-" * len(name), *texts]) for name, texts in sections.items()]
    cls.__doc__ = "\n\n".join([own, family, *joined])
    return cls
