# SPDX-License-Identifier: BSD-3-Clause
"""A grid from a TOML file. Paths in it start from the file's own folder."""

import codecs
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .console import LabError
from .grid import MAX_RUNS, Grid, Scheme, Settings, Trace, find_traces, replay_flags, suggestion
from .runs import option_text

KEYS = "title traces schemes baseline preset config plugins seeds window set replay".split()  # noqa: SIM905
OTHER_NUMBER = {"trace": "traces", "scheme": "schemes", "plugin": "plugins", "presets": "preset"}


def seeds(count: str) -> list[str]:
    if not re.fullmatch(r"\d{1,9}", count) or not 1 <= int(count) <= MAX_RUNS:
        raise LabError(f"seeds: {count} will not do; give how many, from 1 up, or list them")
    return [str(seed) for seed in range(1, int(count) + 1)]


def _items(where: str, value: Any) -> list[Any]:
    if value == []:
        raise LabError(f"{where} is empty; give it a value, or remove it")
    return value if isinstance(value, list) else [value]


def _text(where: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise LabError(f"{where}: {value!r} will not do; give text in quotes")
    return value.strip()


def _values(where: str, value: Any) -> list[str]:
    items = _items(where, value)
    if not all(isinstance(item, str | int | float) for item in items):
        raise LabError(f"{where}: give text in quotes, a number, true or false, or a list of them")
    return [option_text(item).strip() for item in items]


def _table(where: str, value: Any, keys: list[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise LabError(f"{where} must be a table; write [{where}] above its keys")
    for key in value:
        if keys is not None and key not in keys:
            hint = suggestion(key, keys, f"use {', '.join(keys)}")
            raise LabError(f"{where and where + ': '}unknown key '{key}'; {hint}")
    return value


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """buffer.size = X, "buffer.size" = X and [set.buffer] size = X are one thing."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class _Reader:
    def __init__(self, base: Path) -> None:
        self.base = base
        self.flags = replay_flags()

    def path(self, where: str, value: Any) -> Path:
        return self.base / os.path.expanduser(_text(where, value))

    def settings(self, table: dict[str, Any]) -> Settings:
        found: Settings = {}

        def add(key: str, values: list[str]) -> None:
            if found.setdefault(key, values) is not values:
                raise LabError(f"{key.lstrip('-')} is given twice; drop one")

        if "preset" in table:
            add("--preset", [_text("preset", v) for v in _items("preset", table["preset"])])
        if "config" in table:
            add(
                "--config", [str(self.path("config", v)) for v in _items("config", table["config"])]
            )
        if "seeds" in table:
            given = _values("seeds", table["seeds"])
            add("seed", given if isinstance(table["seeds"], list) else seeds(given[0]))
        for section in ("set", "replay"):
            for key, value in _flatten(_table(section, table.get(section, {}))):
                if key in KEYS or key in OTHER_NUMBER:
                    raise LabError(f"{key} is under [{section}]; move it above the first table")
                if section == "set" and key.startswith("-"):
                    raise LabError(f"set: '{key}' is not an option; put flags under [replay]")
                name = key.lower() if section == "set" else self.flag(key, value)
                add(name, _values(key, value))
        return found

    def flag(self, key: str, value: Any) -> str:
        flag = "--" + key.lstrip("-").replace("_", "-")
        if flag not in self.flags or flag in ("--preset", "--config"):
            hint = suggestion(key, (f[2:] for f in self.flags), "see `cachessd replay --help`")
            raise LabError(f"replay: unknown key '{key}'; {hint}")
        if not self.flags[flag] and not all(isinstance(v, bool) for v in _items(key, value)):
            raise LabError(f"replay: {key} is true or false, without quotes")
        return flag

    def own_settings(self, where: str, table: dict[str, Any]) -> Settings:
        found = self.settings(table)
        for key, values in found.items():
            if len(values) > 1:
                raise LabError(f"{where}: {key.lstrip('-')} has several values; give it one here")
        return found

    def traces(self, entry: Any) -> list[Trace]:
        if not isinstance(entry, dict):
            return [Trace([file]) for file in find_traces(_text("traces", entry), self.base)]
        _table("traces", entry, ["name", "files", "job", "preset", "config", "set", "replay"])
        name = _text("name", entry["name"]) if "name" in entry else ""
        if "job" in entry:
            if "files" in entry:
                raise LabError("traces: a table has both files and a job; give each its own")
            jobs = [_text("job", job) for job in _items("job", entry["job"])]
            return [Trace([], name, self.own_settings("traces", entry), jobs)]
        if "files" not in entry:
            raise LabError('traces: a table needs its files; add files = "NAME"')
        words = [_text("files", word) for word in _items("files", entry["files"])]
        files = [file for word in words for file in find_traces(word, self.base)]
        return [Trace(files, name, self.own_settings("traces", entry))]

    def scheme(self, entry: Any) -> Scheme:
        if not isinstance(entry, dict):
            return Scheme(_text("schemes", entry), _text("schemes", entry))
        _table("schemes", entry, ["name", "scheme", "set"])
        if not entry.keys() & {"name", "scheme"}:
            raise LabError('schemes: a table needs its scheme; add scheme = "NAME"')
        scheme = _text("scheme", entry["scheme"]) if "scheme" in entry else None
        name = _text("name", entry.get("name", scheme))
        return Scheme(name, scheme, self.own_settings("schemes", entry))

    def grid(self, table: dict[str, Any]) -> Grid:
        for other, key in OTHER_NUMBER.items():
            if other in table and key not in table:
                table[key] = table.pop(other)
        for key, _ in _flatten({k: v for k, v in table.items() if k not in KEYS}):
            if "." in key or key in ("capacity", "block_size", "check"):
                raise LabError(f"unknown key '{key}'; put options under [set]")
            if f"--{key}" in self.flags:
                raise LabError(f"unknown key '{key}'; put replay's flags under [replay]")
        _table("", table, KEYS)

        def each(key: str) -> list[Any]:
            return _items(key, table[key]) if table.get(key, []) != [] else []

        return Grid(
            title=_text("title", table["title"]) if "title" in table else "",
            traces=[trace for entry in each("traces") for trace in self.traces(entry)],
            schemes=[self.scheme(entry) for entry in each("schemes")],
            plugins=[self.path("plugins", entry) for entry in each("plugins")],
            settings=self.settings(table),
            baseline=_text("baseline", table["baseline"]) if "baseline" in table else "",
            window=_values("window", table["window"])[0] if "window" in table else None,
        )


def _syntax_error(path: Path, text: str, error: tomllib.TOMLDecodeError) -> LabError:
    found = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error))
    if found is None:
        return LabError(f"{path}: {error}; close each bracket and quote")
    why, line = found[1], text.split("\n")[int(found[2]) - 1]
    if "overwrite" in why or "twice" in why:
        hint = "give each key and table once"
    elif "\\" in line:
        hint = "write / between folders"
    elif re.search("[\u2018\u2019\u201c\u201d\xa0\r]", line.rstrip("\r")):
        hint = "use plain quotes, spaces and line ends"
    else:
        hint = 'write KEY = VALUE, with text and units in quotes, as in buffer.size = "8MiB"'
    return LabError(f"{path}:{found[2]}: not TOML ({why}); {hint}")


def read_text(path: Path) -> str:
    try:
        raw = path.read_bytes()
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell writes
        return raw.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise LabError(f"cannot read {path}: {error.strerror}; name a TOML file") from None
    except UnicodeError:
        raise LabError(f"{path} is not UTF-8 text; save it as that") from None


def parse(path: Path, text: str) -> Grid:
    try:
        return _Reader(path.parent).grid(tomllib.loads(text + "\n"))
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(path, text, error) from None
    except (LabError, RecursionError, ValueError) as error:
        raise LabError(f"{path}: {error}") from None
