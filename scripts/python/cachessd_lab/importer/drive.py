# SPDX-License-Identifier: BSD-3-Clause
"""Apply a simulator's table to a file, make the result load, and account for every setting."""

import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..console import EXIT_USAGE, LabError, printable
from ..places import query
from .table import Near, Settings, Simulator

# Without one of these it would be another drive, so the import fails if the model refuses it.
ESSENTIAL = re.compile(
    r"capacity|ftl\.(unit|spare)|"
    r"nand\.(channels|chips|dies|planes|blocks|pages|page_size|read|program|erase|bus)"
)


@dataclass
class Option:
    value: str
    sources: list[str]
    difference: str = ""


class Drive:
    def __init__(self, simulator: Simulator, settings: Settings) -> None:
        self.simulator, self.settings = simulator, settings
        self.options: dict[str, Option] = {}
        self.left: dict[str, list[str]] = defaultdict(list)  # settings, by reason
        self.same: list[str] = []
        for key, row in simulator.options.items():
            settings.asked = []
            value = row(settings) if callable(row) else row
            if isinstance(value, Near):
                self.options[key] = Option(str(value.value), settings.asked, value.difference)
            elif value is not None:
                self.options[key] = Option(str(value), settings.asked)
        carried = {name for option in self.options.values() for name in option.sources}
        while refusal := self._refusal():
            self._give_way(refusal)
        for name in settings.given:
            if name not in carried:
                self._explain(name)
        for setting, reason in settings.ignored:
            self.left[reason].append(setting)

    def _refusal(self) -> str | None:
        """The model knows its own limits best, so have it open the drive."""
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "one-read.csv")
            trace.write_text("time_ns,op,offset,length\n0,R,0,4096\n")
            try:
                query("replay", trace, *(f"--set={k}={o.value}" for k, o in self.options.items()))
            except LabError as error:
                if error.status != EXIT_USAGE:
                    raise
                return str(error)
        return None

    def _give_way(self, refusal: str) -> None:
        """Take the nearest value that the refusal offers, or else do without the option."""
        key = next((word for word in re.findall(r"[\w.]+", refusal) if word in self.options), None)
        if key is None:
            raise LabError(f"cachessd cannot model this drive: {refusal}")
        option = self.options[key]
        offer = re.search(r"; use (\S+%) or (less|more)", refusal)
        if offer and option.value.endswith("%") and option.value != offer[1]:
            option.value = offer[1]
            cause = refusal[: offer.start()].removeprefix(f"{key}: ")
            option.difference = "; ".join(filter(None, (cause, option.difference)))
        elif ESSENTIAL.fullmatch(key):
            raise LabError(f"cachessd cannot model {self._origin(option)}: {refusal}")
        else:
            self.left[refusal].append(self._origin(self.options.pop(key)))

    def _explain(self, name: str) -> None:
        value, shown = self.settings.given[name], self.settings.show(name)
        left = next((each for each in self.simulator.left if re.fullmatch(each.names, name)), None)
        if left and re.fullmatch(left.same, value, re.IGNORECASE):
            self.same.append(shown)
        else:
            self.left[left.reason if left else "cachessd has no option for this"].append(shown)

    def _origin(self, option: Option) -> str:
        return ", ".join(map(self.settings.show, option.sources)) or f"as in {self.simulator.name}"

    def caveats(self) -> list[str]:
        near = [
            f"not exact: {key}={option.value}"
            + f" for {self._origin(option)}" * bool(option.sources)
            + f": {option.difference}"
            for key, option in self.options.items()
            if option.difference
        ]
        left = [f"not carried over: {', '.join(names)}: {why}" for why, names in self.left.items()]
        return near + left

    def ini(self, file_name: str) -> str:
        lines = [f"; The drive of {self.simulator.name}'s {file_name}, for --config.", ""]
        for key, option in self.options.items():
            origin = self._origin(option)
            if option.difference:
                origin = f"{origin}; not exact" if option.sources else "not exact"
            lines.append(f"{f'{key} = {option.value}':<36} ; {origin}")
        lines += ["", *(f"; {caveat}" for caveat in self.caveats())]
        if self.same:
            lines.append(f"; needs no option: {', '.join(self.same)}")
        return "".join(f"{printable(line)}\n" for line in lines)
