# SPDX-License-Identifier: BSD-3-Clause
"""Keywords as the command's flags, so that each means just what its flag does."""

import logging
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from cachessd_lab import LabError
from cachessd_lab.runs import Value, option_text

T = TypeVar("T")
File = str | os.PathLike[str]
Files = File | Sequence[File]
Options = Mapping[str, Value]

Error = LabError  # one line, with the cause and the fix; its `status` is 2 for bad input


class PolicyError(Error):
    """A policy in Python raised an exception, which is this one's __cause__."""


def tell(notices: Iterable[str]) -> None:
    for line in notices:
        logging.getLogger("cachessd").warning("cachessd: %s", line)


def several(given: T | Iterable[T] | None) -> list[T]:
    """One, none or many, as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str | type | Mapping):
        return list(given)
    return [] if given is None else [given]  # type: ignore[list-item]


def paths(files: Files | None) -> list[str]:
    """They still hold after a change of folder."""
    given: list[File] = several(files)
    return [os.path.abspath(os.path.expanduser(file)) for file in given]


def value_text(value: Any) -> str:
    """A mapping is a fio job's options."""
    if isinstance(value, Mapping):
        return shlex.join(setting(f"job.{k}", v).removeprefix("job.") for k, v in value.items())
    if "\0" in (text := option_text(value)):
        raise Error("a value holds a NUL character; remove it")
    return text


def setting(key: str, given: Any, separator: str = ",") -> str:
    """KEY=VALUE. fio writes a switch as 1 or 0."""
    of_job = key.lower().startswith("job.")
    values = (int(v) if of_job and isinstance(v, bool) else v for v in several(given))
    return f"{key}={separator.join(map(value_text, values))}"


def flag_name(keyword: str) -> str:
    """`from_` is --from, and `time_unit` --time-unit."""
    return "--" + keyword.rstrip("_").replace("_", "-")


def flag_words(flags: Mapping[str, Any]) -> list[str]:
    """True gives a bare flag, False and None give none, and a list repeats it."""
    words = []
    for keyword, given in flags.items():
        for value in several(given):
            if value is not False:
                words.append(
                    flag_name(keyword) + ("" if value is True else f"={value_text(value)}")
                )
    return words


def device_words(
    preset: str | None,
    config: Files | None,
    scheme: str | None,
    plugins: Files | None,
    options: Options | None,
) -> list[str]:
    settings = [setting(key, value) for key, value in (options or {}).items()]
    files = {"config": paths(config), "plugin": paths(plugins)}
    return flag_words({"preset": preset, "scheme": scheme, "set": settings} | files)
