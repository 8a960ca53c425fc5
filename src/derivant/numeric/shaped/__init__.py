"""Formulas with vectors, matrices and sums over data, compiled to factorisations, solves and reductions."""

from derivant.numeric.shaped.evaluator import ShapedEvaluator

__all__ = ["ShapedEvaluator"]
