"""The average treatment effect, from cross-fitted ensembles."""

from subsemble.causal.effects import TreatmentEffect, estimate_ate_from_predictions
from subsemble.causal.nuisance import estimate_ate

__all__ = ["TreatmentEffect", "estimate_ate", "estimate_ate_from_predictions"]
