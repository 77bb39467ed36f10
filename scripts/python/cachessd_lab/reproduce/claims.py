# SPDX-License-Identifier: BSD-3-Clause
"""What a paper claims, and the rules that judge it. They are the same for every paper."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import fmean, geometric_mean

from .measures import Format, Number, percent

SMALL_COST = 0.01
SHARE_MARGIN = 0.1
LEVEL_MARGIN = 0.2

# For a figure that one of our defaults was taken from, or that an assumed time decides.
CIRCULAR = "an input of the model"


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    NOT_COMPARABLE = "not comparable"


class Rule(StrEnum):
    EFFECT = "effect"
    COST = "cost"
    SHARE = "share"
    LEVEL = "level"
    TREND = "trend"


RULES = {
    Rule.EFFECT: "it goes the same way, and is at least half as large",
    Rule.COST: f"it is at most twice as large, or is a percentage of {SMALL_COST:.0%} or less",
    Rule.SHARE: f"it is at least {1 - SHARE_MARGIN:.0%} of the claim",
    Rule.LEVEL: f"it is within {LEVEL_MARGIN:.0%}; judged only on the paper's own traces",
    Rule.TREND: "it is true of more than half of the cases in which the choice makes a difference",
}


@dataclass(frozen=True)
class Claim:
    text: str
    rule: Rule
    claimed: Number  # None for a trend
    measured: Number  # for a trend, the share of the cases that agree
    claimed_text: str
    measured_text: str
    verdict: Verdict
    reason: str = ""  # why it is not comparable

    def unless(self, reason: str | None) -> "Claim":
        """Not comparable, if there is a reason. What was measured is still shown."""
        return replace(self, verdict=Verdict.NOT_COMPARABLE, reason=reason) if reason else self

    def marked(self, sign: str) -> "Claim":
        """With a caveat's sign on what was measured."""
        shown = self.measured_text + sign * (self.measured is not None)
        return replace(self, measured_text=shown)

    def quoted(self, words: str) -> "Claim":
        """With the paper's figure in its own words, such as a range."""
        return replace(self, claimed_text=words)


def _judge(
    text: str,
    rule: Rule,
    claimed: float,
    measured: Number,
    show: Format,
    holds: Callable[[float], bool],
    missing: str,
) -> Claim:
    verdict = Verdict.HOLDS if measured is not None and holds(measured) else Verdict.FAILS
    shown = "-" if measured is None else show(measured)
    claim = Claim(text, rule, claimed, measured, show(claimed), shown, verdict)
    return claim.unless(missing if measured is None else None)


def effect(
    text: str,
    claimed: float,
    measured: Number,
    show: Format = percent,
    *,
    neutral: float = 0,
    missing: str = "nothing to measure",
) -> Claim:
    """A difference between schemes. `neutral` is the value for none: 0 for a cut, 1 for a ratio."""

    def holds(value: float) -> bool:
        return (value - neutral) / (claimed - neutral) >= 0.5

    return _judge(text, Rule.EFFECT, claimed, measured, show, holds, missing)


def cost(
    text: str,
    claimed: float,
    measured: Number,
    show: Format = percent,
    *,
    missing: str = "nothing to measure",
) -> Claim:
    """A price that the paper calls small."""
    limit = max(2 * claimed, SMALL_COST if show is percent else 0)
    return _judge(text, Rule.COST, claimed, measured, show, lambda value: value <= limit, missing)


def share(text: str, claimed: float, measured: Number) -> Claim:
    """A hit ratio or the like, on a benchmark that the samples have too."""
    least = (1 - SHARE_MARGIN) * claimed
    return _judge(
        text, Rule.SHARE, claimed, measured, percent, lambda v: v >= least, "nothing to measure"
    )


def level(text: str, claimed: float, measured: Number, show: Format, same_traces: bool) -> Claim:
    """A figure that depends on the traces as much as on the scheme."""

    def holds(value: float) -> bool:
        return abs(value - claimed) <= LEVEL_MARGIN * claimed

    claim = _judge(text, Rule.LEVEL, claimed, measured, show, holds, "nothing to measure")
    return claim.unless(None if same_traces else "other traces")


def trend(text: str, cases: Iterable[bool | None]) -> Claim:
    """A finding without a figure. A case is None if it can say nothing either way."""
    telling = [case for case in cases if case is not None]
    if not telling:
        why = "no case shows a difference"
        return Claim(text, Rule.TREND, None, None, "yes", "-", Verdict.NOT_COMPARABLE, why)
    agreeing = sum(telling)
    verdict = Verdict.HOLDS if 2 * agreeing > len(telling) else Verdict.FAILS
    shown = f"{agreeing} of {len(telling)}"
    return Claim(text, Rule.TREND, None, agreeing / len(telling), "yes", shown, verdict)


def mean(values: Iterable[Number]) -> Number:
    """Of those that there are."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def typical(values: Iterable[Number]) -> Number:
    """The geometric mean, in which the largest of unlike figures does not drown the rest."""
    known = [value for value in values if value]
    return geometric_mean(known) if known else None


def ratio(part: Number, whole: Number) -> Number:
    return part / whole if part is not None and whole else None


def rise(new: Number, old: Number) -> Number:
    return None if (factor := ratio(new, old)) is None else factor - 1


def cut(new: Number, old: Number) -> Number:
    return None if (factor := ratio(new, old)) is None else 1 - factor


def below(one: Number, other: Number) -> bool | None:
    return None if one is None or other is None or one == other else one < other


def lowest(one: Number, among: Sequence[Number]) -> bool | None:
    """Whether none is below `one`."""
    known = {value for value in among if value is not None}
    return None if one is None or known <= {one} else one <= min(known)
