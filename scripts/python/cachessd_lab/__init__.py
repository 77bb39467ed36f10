# SPDX-License-Identifier: BSD-3-Clause
"""Many replays at once: the library under `cachessd sweep`, `report` and `reproduce`.

runs = [Run("a.csv", scheme=name, options={"buffer.size": "8MiB"}) for name in ("lru", "arc")]
for result in execute(runs):
    print(result.run.scheme, result["latency_us.all.mean"] if result.ok else result.error)
"""

from .console import LabError, Parser, notice
from .engine import Interrupted, execute
from .places import binary, default_cache, examples, query
from .runs import Result, Run

__all__ = [
    "Interrupted",
    "LabError",
    "Parser",
    "Result",
    "Run",
    "binary",
    "default_cache",
    "examples",
    "execute",
    "notice",
    "query",
]
