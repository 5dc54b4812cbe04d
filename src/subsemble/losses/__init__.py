"""Loss functions. A loss defines the estimand and holds all task-specific behaviour."""

from subsemble.losses.base import Loss
from subsemble.losses.classes import ClassLogLoss
from subsemble.losses.regression import (
    AbsoluteError,
    FractionLogLoss,
    Poisson,
    Quantile,
    SquaredError,
)
from subsemble.runtime.checks import check_choice, check_number

__all__ = ["LOSSES", "ClassLogLoss", "Loss", "SquaredError", "make_loss"]

LOSSES: dict[str, type[Loss]] = {
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
    "quantile": Quantile,
    "poisson": Poisson,
    "log_loss": FractionLogLoss,
}


def make_loss(name: str, quantile: float = 0.5) -> Loss:
    """Return the loss for a regressor's `loss` and `quantile` parameters."""
    check_choice("loss", name, LOSSES)
    check_number("quantile", quantile, 0.001, 0.999)
    if name == "quantile":
        return Quantile(float(quantile))
    if quantile != 0.5:
        raise ValueError(f"quantile={quantile} needs loss='quantile', not loss={name!r}.")
    return LOSSES[name]()
