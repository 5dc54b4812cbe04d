import numpy as np
import pytest

from subsemble.experiments.run.formulas import evaluate_formula

X = dict(zip(("a", "b"), np.random.default_rng(0).normal(size=(2, 50)), strict=True))


@pytest.mark.parametrize(
    "formula",
    [
        "(a > 0) + (b > 0)",
        "(a > 0) - (b > 0)",
        "-(a > 0) * (b > 0) / 2",
        "((a > 0) & (b > 0)) + ((a > 0) | (b > 0))",
        "(a > 0 and not b > 0) + (a > 1 or b > 1)",
        "(-1 < a < 1) ** 2",
        "a if b > 0 else (a > 0)",
        "max(a, 0) + min(a, b, 0.5)",
        "max(a > 0, b)",
        "abs(a > 0) + (a > 0)",
    ],
)
def test_a_formula_equals_python_on_each_row(formula):
    rows = zip(X["a"].tolist(), X["b"].tolist(), strict=True)
    expected = [eval(formula, {"a": a, "b": b}) for a, b in rows]
    np.testing.assert_allclose(evaluate_formula(formula, X, 50), expected)


@pytest.mark.parametrize("formula", ["max(a)", "sum(a)", "a / prod(b)"])
def test_a_reduction_is_rejected(formula):
    with pytest.raises(ValueError, match="would reduce over the rows"):
        evaluate_formula(formula, X, 50)
