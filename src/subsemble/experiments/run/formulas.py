"""Evaluate a simulation's formula: numexpr's arithmetic, with draws from `scipy.stats`."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any

import numpy as np
from scipy import special, stats

_FUNCTIONS = {"expit": special.expit, "logit": special.logit, "ndtr": special.ndtr}
_EXTREMES: dict[str, Any] = {"max": np.maximum, "min": np.minimum}
_UNKNOWN_FUNCTION = "it calls neither a numexpr function nor a scipy.stats distribution"


@dataclass
class _Scope:
    names: dict[str, Any]
    n_rows: int
    rng: np.random.Generator | None


_Evaluator = Callable[[_Scope], np.ndarray]


def evaluate_formula(
    formula: str | float, names: dict[str, Any], n_rows: int, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Return a value for each row. If `rng` is None, random draws are rejected."""
    try:
        values = _compile_formula(str(formula))(_Scope(names | {"pi": np.pi}, n_rows, rng))
    except KeyError as error:
        known = ", ".join(list(names)[-20:])
        raise ValueError(f"unknown name {error}; the names include {known}") from error
    except Exception as error:
        cause = _UNKNOWN_FUNCTION if "not callable" in str(error) else error
        raise ValueError(f"cannot evaluate {formula!r}: {cause}") from error
    if not np.isfinite(values).all():
        raise ValueError(f"{formula!r} is not finite for some inputs")
    return np.full(n_rows, values, float)


@cache
def find_variable_names(formula: str | float) -> set[str]:
    """Return the variables and constants that a formula reads."""
    try:
        nodes = list(ast.walk(_parse(formula)))
    except SyntaxError as error:
        raise ValueError(f"cannot parse {formula!r}: {error.msg}") from error
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}


def _parse(formula: str | float) -> ast.expr:
    return ast.parse(" ".join(str(formula).split()), mode="eval").body


@cache
def _compile_formula(formula: str) -> _Evaluator:
    """Once per formula, because rewriting it takes longer than a small trial."""
    return _compile_node(_parse(formula))


def _compile_node(node: ast.expr) -> _Evaluator:
    import numexpr  # A peer's environment needs it only for simulations.

    rewriter = _Rewriter()
    node = rewriter.visit_as_number(node)
    arithmetic = ast.unparse(node)

    def evaluate(scope: _Scope) -> np.ndarray:
        names = scope.names | {name: call(scope) for name, call in rewriter.calls.items()}
        if isinstance(node, ast.Name) and node.id in rewriter.calls:
            return names[node.id]
        return numexpr.evaluate(arithmetic, local_dict=names, global_dict={}, sanitize=True)

    return evaluate


def _apply_function(function: Any, arguments: list[_Evaluator], scope: _Scope) -> np.ndarray:
    values = [argument(scope) for argument in arguments]
    return reduce(function, values) if function in _EXTREMES.values() else function(*values)


def _draw_values(
    distribution: Any, arguments: list[_Evaluator], keywords: dict[Any, _Evaluator], scope: _Scope
) -> np.ndarray:
    if scope.rng is None:
        raise ValueError("it must be deterministic. Draw in `variables` or in `outcome`")
    positional = [argument(scope) for argument in arguments]
    named = {name: argument(scope) for name, argument in keywords.items()}
    clusters = named.pop("per", None)
    # Each draw has its own stream, so that sweeping another draw does not change it.
    (stream,) = scope.rng.spawn(1)
    values = distribution.rvs(*positional, **named, size=scope.n_rows, random_state=stream)
    if clusters is None:
        return values
    _, first_rows, cluster = np.unique(clusters, return_index=True, return_inverse=True)
    return values[first_rows][cluster]


class _Rewriter(ast.NodeTransformer):
    """Rewrites a formula for numexpr, which has strict types and lacks some calls and operators.

    Booleans are cast to numbers in arithmetic, and numbers to booleans in logical operations.
    """

    def __init__(self) -> None:
        self.calls: dict[str, _Evaluator] = {}  # that numexpr lacks, by the name of their result

    def visit_as_number(self, node: ast.expr) -> ast.expr:
        if not _is_condition(node):
            return self.visit(node)
        return _make_where(self.visit(node), ast.Constant(1), ast.Constant(0))

    def _visit_as_condition(self, node: ast.expr) -> ast.expr:
        if _is_condition(node):
            return self.visit(node)
        return ast.Compare(self.visit(node), [ast.NotEq()], [ast.Constant(0)])

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.BitXor) and not _is_condition(node):
            raise ValueError("use ** for a power, not ^")
        visit = self._visit_as_condition if _is_condition(node) else self.visit_as_number
        return ast.BinOp(visit(node.left), node.op, visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if _is_condition(node):
            return ast.UnaryOp(ast.Invert(), self._visit_as_condition(node.operand))
        return ast.UnaryOp(node.op, self.visit_as_number(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        operator = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        return _join_operands(operator, [self._visit_as_condition(value) for value in node.values])

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        operands = [self.visit_as_number(each) for each in (node.left, *node.comparators)]
        pairs = zip(operands, node.ops, operands[1:], strict=False)
        return _join_operands(ast.BitAnd(), [ast.Compare(a, [op], [b]) for a, op, b in pairs])

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return self.visit(_make_where(node.test, node.body, node.orelse))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = ast.unparse(node.func)
        distribution = getattr(stats, function, None)
        if function in ("sum", "prod") or (function in _EXTREMES and len(node.args) < 2):
            raise ValueError(f"{function}() would reduce over the rows; a formula is for one row")
        if special_function := (_EXTREMES | _FUNCTIONS).get(function):
            call = partial(_apply_function, special_function, [*map(_compile_node, node.args)])
        elif isinstance(distribution, stats.rv_continuous | stats.rv_discrete):
            keywords = {keyword.arg: _compile_node(keyword.value) for keyword in node.keywords}
            call = partial(_draw_values, distribution, [*map(_compile_node, node.args)], keywords)
        else:
            conditions = node.args[: function == "where"]
            arguments = [*map(self._visit_as_condition, conditions)]
            arguments += map(self.visit_as_number, node.args[len(conditions) :])
            return ast.Call(node.func, arguments, node.keywords)
        self.calls[name := f"_call{len(self.calls)}"] = call
        return ast.Name(name)


def _is_condition(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(op=ast.BitXor()):
            return _is_condition(node.left) and _is_condition(node.right)
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.UnaryOp(op=ast.Invert() | ast.Not()):
            return True
        case ast.Call(func=ast.Name(id="isnan" | "isinf" | "isfinite" | "signbit")):
            return True
    return isinstance(node, ast.Compare | ast.BoolOp)


def _make_where(*arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("where"), list(arguments), [])


def _join_operands(operator: ast.operator, operands: list[ast.expr]) -> ast.expr:
    return reduce(lambda left, right: ast.BinOp(left, operator, right), operands)
