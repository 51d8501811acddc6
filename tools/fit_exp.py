#!/usr/bin/env python3
"""Prints the coefficients of the exp polynomial in lib/spec/functions.h.

The polynomial is 1 + c1 r + ... + c5 r^5, with the least worst relative error for |r| <= ln(2) / 2.
Its constant is fixed, so that exp(0) is exactly 1. The method is Lawson's: least squares, with the
weights moved again and again toward the points where the error is largest.
"""

import math
import struct

DEGREE = 5
POINTS = 401
ROUNDS = 2000


def dot(weights: list[float], left: list[float], right: list[float]) -> float:
    return math.fsum(w * a * b for w, a, b in zip(weights, left, right, strict=True))


def solve(rows: list[list[float]]) -> list[float]:
    """Solves a positive definite system, given with its right side as the last column."""
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[v - row[i] * p for v, p in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def fit() -> tuple[list[float], float]:
    """Returns c1 to c5, and their worst relative error."""
    grid = [math.log(2) / 2 * math.cos(math.pi * i / (POINTS - 1)) for i in range(POINTS)]
    basis = [[r**power / math.exp(r) for r in grid] for power in range(1, DEGREE + 1)]
    target = [math.expm1(r) / math.exp(r) for r in grid]
    weights = [1.0] * POINTS
    for _ in range(ROUNDS):
        coefficients = solve([[dot(weights, f, g) for g in [*basis, target]] for f in basis])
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
    return f"{digits.rstrip('0')}p{exponent}f"


def main() -> None:
    coefficients, worst = fit()
    print(f"// relative error {worst:.3g} before rounding")
    for power, coefficient in enumerate(coefficients, start=1):
        print(f"#define SPEC_EXP_C{power} {fp32_literal(coefficient)}")


if __name__ == "__main__":
    main()
