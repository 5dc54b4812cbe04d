"""Seeds hashed from the identity of a task, so that results do not depend on scheduling."""

from hashlib import blake2s
from typing import Any


def draw_seed(random_state: Any) -> int:
    """Return the root seed of a fit, from a `random_state` as scikit-learn defines it."""
    from sklearn.utils import check_random_state  # slow to import

    return int(check_random_state(random_state).randint(2**31 - 1))


def derive_seed(seed: int, *identity: object) -> int:
    """Return a seed below 2**31, which every library accepts."""
    text = "/".join(map(str, (seed, *identity)))
    return int.from_bytes(blake2s(text.encode(), digest_size=4).digest()) >> 1
