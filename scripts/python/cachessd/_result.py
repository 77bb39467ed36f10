# SPDX-License-Identifier: BSD-3-Clause
"""The results object, and tables of several."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas


def _flat(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield f"{prefix}{name}", value


class Result(Mapping[str, Any]):
    """What `cachessd replay --json` prints, which docs/results.md describes."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data

    def __getitem__(self, path: str) -> Any:
        """A member by its dotted path, such as "latency_us.read.mean" or "config.buffer.size"."""
        value, rest = self.data, path
        while rest not in value:
            name, _, rest = rest.partition(".")
            if not isinstance(inner := value.get(name), dict | list):
                raise KeyError(f"there is no result {path}; beside '{name}' are {', '.join(value)}")
            value = inner if isinstance(inner, dict) else {str(i): v for i, v in enumerate(inner)}
        return value[rest]

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        host, mean = self["host"], self["latency_us.all.mean"]
        return f"<Result of {host['reads']} reads and {host['writes']} writes: mean {mean:.2f} us>"

    def streams(self) -> "pandas.DataFrame":
        """A row for each job, trace or tenant, and a column for each dotted path."""
        return frame(self["streams"]).set_index("stream")


def frame(
    results: Iterable[Mapping[str, Any]] | Mapping[Any, Mapping[str, Any]],
) -> "pandas.DataFrame":
    """A row for each result, and a column for each dotted path. A dict's keys label the rows."""
    import pandas

    if isinstance(results, Result):
        results = [results]
    labelled = results if isinstance(results, Mapping) else dict(enumerate(results))
    rows = [dict(_flat(result)) for result in labelled.values()]
    return pandas.DataFrame(rows, index=pandas.Index(list(labelled)))
