# SPDX-License-Identifier: BSD-3-Clause
"""A prefetcher that is a small trained model: logistic regression, in numpy.

From the size of a read and the length of the sequential run that it extends, the model tells for
each of the next pieces of the drive whether it will soon be read. It is trained on the launch of
one program, and `python learned.py` tries it on three others.

    cachessd replay TRACE --plugin learned.py --scheme learned
"""

import csv
import functools
import lzma
from collections import OrderedDict
from pathlib import Path

import cachessd
import numpy as np
from numpy.typing import NDArray

TRACES = Path(__file__).resolve().parents[1] / "traces"
PIECE = 4096  # bytes
AHEAD = 64  # pieces after a read that the model judges
SOON = 32  # reads
LEVELS = 12  # a feature is a power of two of pieces, below this
STREAMS = 64  # sequential runs that are followed at once

Matrix = NDArray[np.float64]


class Runs:
    """Turns reads into features, alike in training and in use."""

    def __init__(self) -> None:
        self.lengths: OrderedDict[int, int] = OrderedDict()  # by where each run ends

    def see(self, offset: int, length: int) -> tuple[int, int]:
        before = self.lengths.pop(offset, 0)
        self.lengths[offset + length] = before + length
        if len(self.lengths) > STREAMS:
            self.lengths.popitem(last=False)
        size, run = (length // PIECE).bit_length(), (before // PIECE).bit_length()
        return min(size, LEVELS - 1), min(run, LEVELS - 1)


def one_hot(features: list[tuple[int, int]]) -> Matrix:
    return np.hstack([np.eye(LEVELS)[column] for column in np.array(features).T])


def chances(inputs: Matrix, weights: Matrix) -> Matrix:
    return np.asarray(1 / (1 + np.exp(-inputs @ weights)))


@functools.cache
def train(trace: Path) -> Matrix:
    with lzma.open(trace, "rt") as file:
        rows = csv.DictReader(line for line in file if not line.startswith("#"))
        reads = [(int(r["offset"]), int(r["length"])) for r in rows if r["op"] == "R"]
    runs = Runs()
    features = [runs.see(*read) for read in reads]

    first, end = np.array([(at // PIECE, (at + length) // PIECE) for at, length in reads]).T
    pieces = end[:, None] + np.arange(AHEAD)
    wanted = np.zeros(pieces.shape, dtype=bool)
    for n in range(1, SOON + 1):
        wanted[:-n] |= (first[n:, None] <= pieces[:-n]) & (pieces[:-n] < end[n:, None])

    # Reads with the same features count together, which makes each step of the descent cheap.
    kinds = sorted(set(features))
    is_kind = np.array([kinds.index(each) for each in features]) == np.arange(len(kinds))[:, None]
    inputs, count, hits = one_hot(kinds), is_kind.sum(1)[:, None], is_kind @ wanted.astype(float)
    weights = np.zeros((2 * LEVELS, AHEAD))
    for _ in range(300):
        slope = inputs.T @ (count * chances(inputs, weights) - hits)
        weights -= 2 * slope / (inputs.T @ count + 1)
    return weights


class Learned(cachessd.Prefetcher):
    """fetches what a trained model expects to be read soon"""

    confidence = cachessd.option.share(0.6, "the least chance at which a piece is fetched")
    guesses = cachessd.counter("reads after which the model asked for something")

    def __init__(self) -> None:
        self.weights = train(TRACES / "vm-launch.csv.xz")
        self.runs = Runs()
        self.advice = functools.cache(self.ask_model)

    def ask_model(self, features: tuple[int, int]) -> list[int]:
        """The units to fetch, counted from the end of the read."""
        (likely,) = np.nonzero(chances(one_hot([features]), self.weights)[0] >= self.confidence)
        return [int(unit) for unit in np.unique(likely * PIECE // self.view.unit_bytes)]

    def predict(self, request: cachessd.Request) -> None:
        if request.op is cachessd.Op.READ:
            units = self.advice(self.runs.see(request.offset, request.length))
            self.view.charge(1000)  # firmware would add two rows of weights
            self.guesses += bool(units)
            end = request.first_unit + request.units
            for unit in units:
                self.view.prefetch(end + unit)

    def metadata_bytes(self) -> int:
        return 4 * self.weights.size + 16 * STREAMS


if __name__ == "__main__":
    print("mean read latency in us:  no prefetcher  readahead  learned")
    for name in ("vm-tpch", "vm-lfs", "vm-postmark"):
        play = functools.partial(cachessd.replay, TRACES / f"{name}.csv.xz", qd=1, think=True)
        results = play(), play(scheme="readahead"), play(policy=Learned)
        none, ahead, ours = (result["latency_us.read.mean"] for result in results)
        print(f"{name:24} {none:14.1f} {ahead:10.1f} {ours:8.1f}")
