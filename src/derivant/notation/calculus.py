"""Differentiation by the textbook's rules, on the tree. The kernel trusts this file.

A result is right wherever both it and the formula are defined: |x|' is x/|x|, so it excludes x = 0 by itself.
"""

from __future__ import annotations

from derivant.errors import NotDerivedError
from derivant.notation.build import exp, inverse, is_zero, log, make, plus, rational, sqrt, symbol, times
from derivant.notation.rewrite import density_formula, fresh_name, substitute
from derivant.notation.tree import ONE, PI, TWO, Expr


def derivative(body: Expr, variable: Expr) -> Expr:
    """The derivative in a scalar symbol, or in one entry of a vector or matrix."""
    if variable.op == "entry":
        whole, *indices = variable.args
        k = symbol(fresh_name("k", variable.free))
        sides = [side for side in (whole.rows, whole.cols) if side is not ONE or len(indices) == 2]
        units = [make("Vector", make("delta", k, at), k, 1, size) for at, size in zip(indices, sides, strict=True)]
        direction = units[0] * units[1].T if len(units) == 2 else units[0] if whole.is_vector else units[0].T
        return differential(body, whole, direction)
    if variable.shape:
        raise NotDerivedError(f"the gradient in {variable} cannot be taken at another point: write it out first")
    return differential(body, variable, ONE)


def differential(body: Expr, variable: Expr, direction: Expr) -> Expr:
    """The derivative of body(variable + t*direction) in t, at 0."""
    if variable.op != "symbol":
        raise NotDerivedError(f"a derivative is taken in a symbol, and {variable} is not one")
    done: dict[Expr, Expr] = {variable: direction}

    def d(expr: Expr) -> Expr:
        if expr not in done:
            done[expr] = rule(expr) if variable.name in expr.free else make("zero", expr.rows, expr.cols)
        return done[expr]

    def rule(expr: Expr) -> Expr:
        args = expr.args
        u = args[0]
        match expr.op:
            case "let":
                return d(u)
            case "density":
                return d(density_formula(expr))
            case "add":
                return plus(*map(d, args))
            case "neg":
                return -d(u)
            case "T":
                return d(u).T
            case "mul":
                varying = [k for k, arg in enumerate(args) if variable.name in arg.free]
                return plus(*(times(*args[:k], d(args[k]), *args[k + 1 :]) for k in varying))
            case "div":
                return d(u) / args[1] - u * d(args[1]) / args[1] ** 2
            case "pow" if u.op == "norm" and args[1] is TWO:  # smooth even where the norm is not
                v = u.args[0] if u.args[0].cols is ONE else u.args[0].T
                return 2 * (v.T * d(v))
            case "pow" if u.shape is None:
                return _power_rule(expr, d(u), d(args[1]))
            case "pow" if (k := rational(args[1])) is not None and k.denominator == 1 and 0 < abs(k) <= 16:
                factor = u if k > 0 else make("inv", u)
                return d(factor if abs(k) == 1 else make("mul", *[factor] * abs(int(k))))
            case "inv":
                return -(expr * d(u) * expr)
            case "det":
                return expr * make("trace", inverse(u) * d(u))
            case "norm":
                return (u.T * d(u) if u.cols is ONE else u * d(u).T) / expr
            case "trace" | "diag" | "E":
                return make(expr.op, d(u))
            case "block":
                return make("block", *map(d, args), data=expr.data)
            case "entry" if not any(variable.name in index.free for index in args[1:]):
                return make("entry", d(u), *args[1:])
            case "Var":
                return make("Cov", d(u), u) + make("Cov", u, d(u))
            case "Cov":
                return make("Cov", d(u), args[1]) + make("Cov", u, d(args[1]))
            case "diff" if args[1].shape is None:
                return d(derivative(*args))
            case "Sum" | "Product" | "Vector" if _has_fixed_finite_range(expr, variable):
                index = symbol(fresh_name(args[1].name, expr.free | direction.free))
                term = substitute(u, {args[1].name: index})
                if expr.op == "Product":
                    return expr * make("Sum", d(term) / term, index, *args[2:])
                return make(expr.op, d(term), index, *args[2:])
            case "beta":
                return d(make("gamma", u) * make("gamma", args[1]) / make("gamma", u + args[1]))
            case "binomial":
                return d(make("factorial", u) / (make("factorial", args[1]) * make("factorial", u - args[1])))
            case "polygamma" if variable.name not in u.free:
                return make("polygamma", u + 1, args[1]) * d(args[1])
            case "Max" | "Min" if len(args) == 2:
                gap = make("Abs", u - args[1])
                return d((u + args[1] + (gap if expr.op == "Max" else -gap)) / 2)
        if len(args) == 1 and u.shape is None and (slope := _slope(expr, u)) is not None:
            return slope * d(u)
        raise NotDerivedError(f"no rule differentiates {expr} in {variable}")

    return d(body)


def _has_fixed_finite_range(binder: Expr, variable: Expr) -> bool:
    return not any(variable.name in limit.free or "oo" in limit.ops for limit in binder.args[2:])


def _power_rule(power: Expr, d_base: Expr, d_exponent: Expr) -> Expr:
    base, exponent = power.args
    through_base = exponent * base ** (exponent - 1) * d_base
    return through_base if is_zero(d_exponent) else through_base + power * log(base) * d_exponent


def _slope(call: Expr, u: Expr) -> Expr | None:
    match call.op:
        case "exp":
            return call
        case "log":
            return 1 / u
        case "sqrt":
            return 1 / (2 * call)
        case "Abs":
            return u / call
        case "gamma":
            return call * make("polygamma", 0, u)
        case "factorial":
            return call * make("polygamma", 0, u + 1)
        case "loggamma":
            return make("polygamma", 0, u)
        case "erf" | "erfc":
            return (2 if call.op == "erf" else -2) * exp(-(u**2)) / sqrt(PI)
        case "sin" | "sinh" | "cosh":
            return make({"sin": "cos", "sinh": "cosh", "cosh": "sinh"}[call.op], u)
        case "cos":
            return -make("sin", u)
        case "tan":
            return 1 + call**2
        case "tanh":
            return 1 - call**2
        case "atan":
            return 1 / (1 + u**2)
    return None
