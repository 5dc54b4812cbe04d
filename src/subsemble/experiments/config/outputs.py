"""Resolve the `tables` and `figures` of an experiment into specs."""

from subsemble.experiments.config.datasets import Spec


def resolve_outputs(entries: list[str | Spec], key: str, defaults: Spec) -> list[Spec]:
    """`key` is "table" or "figure". Its value, a built-in name or an import path, is the `kind`."""
    specs = []
    for entry in entries:
        spec = {key: entry} if isinstance(entry, str) else dict(entry)
        kind = spec.pop(key)
        specs.append({"kind": kind, "name": kind.rpartition(".")[2]} | defaults | spec)
    return specs
