# SPDX-License-Identifier: BSD-3-Clause
"""Least squares on the logarithms of modelled over measured.

Runs are dear, so what is said about a finished fit comes from its Jacobian, and not from further
fits: how well the data fixes each parameter, and how far off a workload would be without its own
points.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from ..console import EXIT_USAGE, LabError
from .bench import Bench, Options
from .outcome import Estimate, Figure, Outcome
from .parameters import Parameter
from .points import Point

Vector = NDArray[np.float64]

STEP = 0.15  # of a derivative: it must show above the noise of a short run
TAIL_WEIGHT = 0.4  # a tail is noisier than a mean, in a measurement as in a run
PULL = 0.02  # towards the start, so that what the data leaves open stays near it
LEAST_NOISE = 0.01  # no measurement repeats better


@dataclass
class Problem:
    bench: Bench
    parameters: Sequence[Parameter]
    points: Sequence[Point]

    def misses(self, xs: Sequence[Vector]) -> Vector:
        """A row for each x. A run gets only the options that can affect it, so many are alike."""
        wanted = []
        for x in xs:
            for point in self.points:
                doings = self.bench.doings(point.workload)
                pairs = zip(self.parameters, x, strict=True)
                options: Options = {p.key: p.at(v) for p, v in pairs if p.affects(doings)}
                wanted.append((point.workload, options))
        results = iter(self.bench.run(wanted))
        return np.array([[point.miss(next(results)) for point in self.points] for _ in xs])

    @property
    def weights(self) -> Vector:
        return np.array([TAIL_WEIGHT if point.is_tail else 1 for point in self.points], float)

    def residuals(self, x: Vector) -> Vector:
        try:
            return np.concatenate([self.misses([x])[0] * self.weights, PULL * x])
        except LabError as error:
            if error.status != EXIT_USAGE or not x.any():
                raise
            # There can be no such drive, as with too small a spare. SciPy takes a shorter step.
            return np.full(len(self.points) + len(x), np.inf)

    def jacobian(self, x: Vector) -> Vector:
        tops = np.array([parameter.bounds[1] for parameter in self.parameters])
        steps = np.where(x + STEP < tops, STEP, -STEP)
        rows = self.misses([x, *(x + np.diag(steps))]) * self.weights
        return np.vstack([(rows[1:] - rows[0]).T / steps, PULL * np.eye(len(x))])


def _left_out(problem: Problem, residuals: Vector, jacobian: Vector) -> Vector:
    """Each point's miss, had its workload been left out of the fit."""
    hat = jacobian @ np.linalg.pinv(jacobian)
    # A fit that stopped early has a step left to take, which is no effect of leaving anything out.
    settled = residuals - hat @ residuals
    misses = residuals[: len(problem.points)].copy()
    for workload in {point.workload for point in problem.points}:
        rows = [i for i, point in enumerate(problem.points) if point.workload == workload]
        own = np.eye(len(rows)) - hat[np.ix_(rows, rows)]
        misses[rows] += np.linalg.solve(own, settled[rows]) - settled[rows]
    return np.clip(misses / problem.weights, -10, 10)


def _estimates(problem: Problem, x: Vector, residuals: Vector, jacobian: Vector) -> list[Estimate]:
    count = len(problem.points)
    noise = math.sqrt(np.sum(residuals[:count] ** 2) / max(count - len(x), 1))
    slopes = jacobian[:count] / max(noise, LEAST_NOISE)
    # The slight addition makes an uncertainty finite, though large, where the data says nothing.
    covariance = np.linalg.inv(slopes.T @ slopes + 0.1 * np.eye(len(x)))
    deviations = np.sqrt(np.diag(covariance))
    ties = np.abs(covariance / np.outer(deviations, deviations)) - np.eye(len(x))
    return [
        Estimate(
            parameter.key,
            parameter.start,
            parameter.at(x[i]),
            float(deviations[i]),
            problem.parameters[int(ties[i].argmax())].key if ties[i].max() > 0.7 else None,
        )
        for i, parameter in enumerate(problem.parameters)
    ]


def fit(
    bench: Bench,
    parameters: Sequence[Parameter],
    points: Sequence[Point],
    rounds: int,
    tell: Callable[[str], None],
) -> Outcome:
    problem = Problem(bench, parameters, [point for point in points if not point.held_out])
    x = np.zeros(len(parameters))
    estimates: list[Estimate] = []
    left_out: dict[Point, float] = {}

    def slopes(x: Vector) -> Vector:
        tell(f"off by {np.abs(np.expm1(problem.misses([x]))).mean():.1%} on average")
        return problem.jacobian(x)

    if parameters:
        lows, highs = np.array([parameter.bounds for parameter in parameters]).T
        found = least_squares(
            problem.residuals,
            x,
            slopes,
            (lows, highs),
            x_scale=0.3,
            ftol=0.02,
            xtol=0.02,
            max_nfev=rounds + 1,
        )
        x, jacobian = found.x, problem.jacobian(found.x)
        estimates = _estimates(problem, x, found.fun, jacobian)
        left_out = dict(zip(problem.points, _left_out(problem, found.fun, jacobian), strict=True))
    figures = [
        Figure(point, math.expm1(miss), math.expm1(left_out[point]) if point in left_out else None)
        for point, miss in zip(
            points, Problem(bench, parameters, points).misses([x])[0], strict=True
        )
    ]
    return Outcome(estimates, figures, float(np.sum(problem.residuals(x) ** 2)))
