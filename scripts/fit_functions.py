"""Derives the coefficients of the inline float32 functions in src/kernels/scalar/, lowest power first."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def nodes(low: float, high: float) -> Array:
    """Chebyshev points, which crowd at the ends as the error's extrema do."""
    return (low + high) / 2 + (high - low) / 2 * np.cos((np.arange(2000) + 0.5) * math.pi / 2000)


def fit(name: str, t: Array, goal: Array, weight: Array, terms: int, divisor_terms: int = 0) -> None:
    """Minimises max |weight * (P(t) / (1 + t Q(t)) - goal)| by Lawson's reweighted least squares."""
    above = np.vander(t, terms, increasing=True)
    below = np.vander(t, divisor_terms + 1, increasing=True)[:, 1:]
    system = np.hstack([above, -goal[:, None] * below])
    emphasis, divisor = np.ones_like(t), np.ones_like(t)
    for _ in range(400):
        rows = np.sqrt(emphasis) * weight / divisor
        columns = np.linalg.norm(system * rows[:, None], axis=0)
        solution = np.linalg.lstsq(system * rows[:, None] / columns, goal * rows, rcond=None)[0] / columns
        divisor = 1 + below @ solution[terms:]
        error = np.abs(weight * (above @ solution[:terms] / divisor - goal))
        emphasis *= error / (emphasis @ error)
    print(f"{name}: relative error {error.max():.1e}")
    for part in (solution[:terms], solution[terms:]):
        if part.size:
            print("  " + ", ".join(f"{np.float32(c):.9g}" for c in part))


def fit_odd_ratio(name: str, function: Callable[[float], float], limit: float, terms: int, divisor_terms: int) -> None:
    x = nodes(0, limit)
    goal = np.array([function(value) for value in x]) / x
    fit(name, x * x, goal, 1 / goal, terms, divisor_terms)


def main() -> None:
    r = nodes(-0.3467, 0.3467)
    fit("exp(r) = 1 + r + r^2 P(r)", r, (np.expm1(r) - r) / r**2, r**2 / np.exp(r), 5)
    f = nodes(math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    fit("log(1 + f) = f + f^2 P(f)", f, (np.log1p(f) - f) / f**2, f**2 / np.log1p(f), 9)
    s = nodes(1e-3, 0.1716)
    fit("2 atanh(s) = 2 s + s^3 P(s^2)", s * s, 2 * (np.arctanh(s) - s) / s**3, s * s / 2, 3)
    r = nodes(1e-3, 0.786)
    fit("sin(r) = r + r^3 P(r^2)", r * r, (np.sin(r) - r) / r**3, r**3 / np.sin(r), 3)
    fit("cos(r) = 1 + r^2 P(r^2)", r * r, (np.cos(r) - 1) / r**2, r**2 / np.cos(r), 4)
    fit_odd_ratio("tanh(x) = x P(x^2) / (1 + x^2 Q(x^2))", math.tanh, 9, 5, 4)
    fit_odd_ratio("erf(x) = x P(x^2) / (1 + x^2 Q(x^2))", math.erf, 3.92, 6, 5)


if __name__ == "__main__":
    main()
