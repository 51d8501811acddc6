#!/usr/bin/env python3
"""Prints the coefficients of the polynomials in lib/spec/functions.h and lib/spec/activations.h.

Each has the least worst relative error on its interval. The method is Lawson's: least squares,
with the weights moved again and again toward the points where the error is largest.
"""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

POINTS = 401
ROUNDS = 2000
GAUSS_STRETCH = 0.3125  # SPEC_GAUSS_STRETCH

Vector = list[float]


class Problem(NamedTuple):
    """function(x) is to be constant + c1 v + ... + cn v^n, with v = variable(x)."""

    name: str
    function: Callable[[float], float]
    variable: Callable[[float], float]
    constant: float
    degree: int
    low: float
    high: float


def gauss_ratio(a: float) -> float:
    """The normal distribution's tail beyond a, over exp(-a^2 / 2)."""
    return math.erfc(a / math.sqrt(2)) / 2 * math.exp(a * a / 2)


PROBLEMS = [
    Problem("EXP", math.exp, lambda r: r, 1, 5, -math.log(2) / 2, math.log(2) / 2),
    Problem("TANH", lambda a: math.tanh(a) / a, lambda a: a * a, 1, 5, 2**-10, 0.625),
    Problem("GAUSS", gauss_ratio, lambda a: 1 / (1 + GAUSS_STRETCH * a), 0, 9, 0, 16.25),
]


def least_squares(basis: list[Vector], target: Vector, weights: Vector) -> Vector:
    """By modified Gram-Schmidt, since the normal equations would lose every digit at degree 9."""
    if not basis:
        return []
    first = basis[0]
    weighted = [w * f for w, f in zip(weights, first, strict=True)]
    norm, *dots = (
        math.fsum(w * x for w, x in zip(weighted, column, strict=True))
        for column in [*basis, target]
    )
    *others, rest = (
        [x - dot / norm * f for x, f in zip(column, first, strict=True)]
        for dot, column in zip(dots, [*basis[1:], target], strict=True)
    )
    later = least_squares(others, rest, weights)
    explained = math.fsum(c * dot for c, dot in zip(later, dots[:-1], strict=True))
    return [(dots[-1] - explained) / norm, *later]


def fit(problem: Problem) -> tuple[Vector, float]:
    """Returns c1 to cn, and their worst relative error."""
    middle, reach = (problem.high + problem.low) / 2, (problem.high - problem.low) / 2
    grid = [middle + reach * math.cos(math.pi * i / (POINTS - 1)) for i in range(POINTS)]
    basis = [
        [problem.variable(x) ** power / problem.function(x) for x in grid]
        for power in range(1, problem.degree + 1)
    ]
    target = [1 - problem.constant / problem.function(x) for x in grid]
    weights = [1.0] * POINTS
    for _ in range(ROUNDS):
        coefficients = least_squares(basis, target, weights)
        errors = [
            abs(math.fsum(c * f[i] for c, f in zip(coefficients, basis, strict=True)) - target[i])
            for i in range(POINTS)
        ]
        worst = max(errors)
        weights = [w * error / worst for w, error in zip(weights, errors, strict=True)]
    return coefficients, worst


def fp32_literal(value: float) -> str:
    rounded: float = struct.unpack("f", struct.pack("f", value))[0]
    digits, exponent = rounded.hex().split("p")
    literal = f"{digits.rstrip('0')}p{exponent}f"
    return f"({literal})" if value < 0 else literal


def main() -> None:
    for problem in PROBLEMS:
        coefficients, worst = fit(problem)
        print(f"// relative error {worst:.3g} before rounding")
        for power, coefficient in enumerate(coefficients, start=1):
            print(f"#define SPEC_{problem.name}_C{power} {fp32_literal(coefficient)}")


if __name__ == "__main__":
    main()
