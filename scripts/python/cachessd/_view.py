# SPDX-License-Identifier: BSD-3-Clause
"""What a policy sees and may do: cachessd/policy.h in Python's terms, with None for no number."""

import enum
import errno
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

NONE = 2**32 - 1
NEVER = 2**64 - 1


class Op(enum.IntEnum):
    READ = 0
    WRITE = 1
    FLUSH = 2
    TRIM = 3
    WRITE_ZEROES = 4
    ZONE_APPEND = 5
    ZONE_OPEN = 6
    ZONE_CLOSE = 7
    ZONE_FINISH = 8
    ZONE_RESET = 9
    ZONE_OFFLINE = 10
    ZONE_OPEN_ALL = 11
    ZONE_CLOSE_ALL = 12
    ZONE_FINISH_ALL = 13
    ZONE_RESET_ALL = 14
    ZONE_OFFLINE_ALL = 15
    WRITE_UNCORRECTABLE = 16
    VERIFY = 17


class Cause(enum.IntEnum):
    """What brings a unit to the buffer."""

    READ = 0
    WRITE = 1
    PREFETCH = 2
    ADOPT = 3  # it was there when the policy took over a running drive


class Reason(enum.IntEnum):
    """Why a unit left its slot."""

    EVICTED = 0
    TRIMMED = 1
    BYPASSED = 2


class Outcome(enum.IntEnum):
    """What became of a prefetch."""

    USED = 0
    LATE = 1
    UNUSED = 2


class Fetch(enum.Enum):
    """What View.prefetch() did. Only STARTED is true."""

    STARTED = 0
    RESIDENT = -errno.EEXIST
    UNMAPPED = -errno.ENOENT  # or outside the drive
    NO_ROOM = -errno.ENOSPC

    def __bool__(self) -> bool:
        return self is Fetch.STARTED


_OPS, _CAUSES = tuple(Op), tuple(Cause)
_FETCHES = {each.value: each for each in Fetch}


class Request(NamedTuple):
    """A host's command. It is a copy, so a policy may keep it."""

    op: Op
    offset: int  # bytes
    length: int
    first_unit: int
    units: int
    misses: int  # units that the buffer lacked; known in `predict`
    arrival_ns: int
    stream: int
    fua: bool
    handle: int = 0  # a write's placement handle


def copy_request(c: Any) -> Request:
    return tuple.__new__(
        Request,
        (
            _OPS[c.op],
            c.offset,
            c.length,
            c.first_unit,
            c.units,
            c.misses,
            c.arrival_ns,
            c.stream,
            c.fua,
            c.handle,
        ),
    )


class Expired:
    """Takes the place of what would be a dangling pointer."""

    def __init__(self, why: str) -> None:
        self._why = why

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else RuntimeError(self._why)


def _number(value: int, none: int = NONE) -> int | None:
    return None if value == none else value


def _walk(step: Callable[[int], int]) -> Iterator[int]:
    item = NONE
    while (item := step(item)) != NONE:
        yield item


class Access:
    """One unit being touched. It lasts until the hook returns."""

    __slots__ = ("_c",)

    def __init__(self, c: Any) -> None:
        self._c = c

    @property
    def unit(self) -> int:
        unit: int = self._c.unit
        return unit

    @property
    def cause(self) -> Cause:
        return _CAUSES[int(self._c.cause)]

    @property
    def request(self) -> Request | None:
        """None unless the cause is a read or a write."""
        return copy_request(c) if (c := self._c.request) else None

    @property
    def next_use(self) -> int | None:
        """For a policy that is `offline`: larger is later, and None is never."""
        return _number(self._c.label.next_use, NEVER)

    @property
    def next_write(self) -> int | None:
        return _number(self._c.label.next_write, NEVER)


class Plane:
    """A plane that is short of room. It lasts until the hook returns."""

    def __init__(self, lib: Any, c: Any) -> None:
        self._lib, self._c = lib, c
        self.blocks = range(c.first_block, c.first_block + c.blocks)
        self.fewest_valid: int = c.fewest_valid  # units in its emptiest closed block
        self.most_valid: int = c.most_valid  # a block that holds more gives back no page

    def is_closed(self, block: int) -> bool:
        return bool(self._lib.cachessd_block_closed(self._c, block))

    def valid(self, block: int) -> int:
        return int(self._lib.cachessd_block_valid(self._c, block))

    def erases(self, block: int) -> int:
        return int(self._lib.cachessd_block_erases(self._c, block))

    def pool(self, block: int) -> int:
        return int(self._lib.cachessd_block_pool(self._c, block))

    def age(self, block: int) -> int:
        """Since it was filled or last lost a unit, counted in such changes to any block."""
        return int(self._lib.cachessd_block_age(self._c, block))

    def block_with_valid(self, valid: int) -> int | None:
        """The oldest of the closed blocks that hold that many units."""
        return _number(self._lib.cachessd_block_with_valid(self._c, valid))

    def closed_blocks(self) -> Iterator[int]:
        """In the order in which they were filled."""
        return _walk(lambda block: self._lib.cachessd_next_closed_block(self._c, block))


class View:
    """The drive as one policy sees it, always current."""

    def __init__(self, lib: Any, c: Any) -> None:
        self._lib, self._c = lib, c
        self.slots: int = c.slots  # slot numbers are below this
        self.units: int = c.units  # and unit numbers below this
        self.unit_bytes: int = c.unit_bytes
        self.units_per_page: int = c.units_per_page
        self.units_per_block: int = c.units_per_block
        self.channels: int = c.channels
        self.dies: int = c.dies  # in all; die d is on channel d % channels
        self.planes: int = c.planes  # in all
        self.pools: int = c.pools  # of blocks, whose data is kept apart
        self.handles: int = c.handles  # FDP's, or 0

    def now(self) -> int:
        """Model time, in nanoseconds."""
        return int(self._lib.cachessd_now(self._c))

    def lookup(self, unit: int) -> int | None:
        """The slot that holds or awaits the unit."""
        return _number(self._lib.cachessd_lookup(self._c, unit)) if 0 <= unit < NONE else None

    def slot_unit(self, slot: int) -> int | None:
        return _number(self._lib.cachessd_slot_unit(self._c, slot))

    def slot_dirty(self, slot: int) -> bool:
        return bool(self._lib.cachessd_slot_dirty(self._c, slot))

    def slot_partial(self, slot: int) -> bool:
        """Whether the rest of its unit must be read before it can be programmed."""
        return bool(self._lib.cachessd_slot_partial(self._c, slot))

    def slot_programming(self, slot: int) -> bool:
        return bool(self._lib.cachessd_slot_programming(self._c, slot))

    def programming_units(self) -> int:
        return int(self._lib.cachessd_programming_units(self._c))

    def dirty(self) -> Iterator[int]:
        """The dirty slots, least recently written first. Cleaning the last one given ends it."""
        return _walk(lambda slot: self._lib.cachessd_next_dirty(self._c, slot))

    def used_slots(self) -> int:
        return int(self._lib.cachessd_used_slots(self._c))

    def free_slots(self) -> int:
        return int(self._lib.cachessd_free_slots(self._c))

    def dirty_slots(self) -> int:
        return int(self._lib.cachessd_dirty_slots(self._c))

    def prefetched_slots(self) -> int:
        return int(self._lib.cachessd_prefetched_slots(self._c))

    def prefetch_quota(self) -> int:
        return int(self._lib.cachessd_prefetch_quota(self._c))

    def prefetches_issued(self) -> int:
        return int(self._lib.cachessd_prefetches_issued(self._c))

    def evictions(self) -> int:
        return int(self._lib.cachessd_evictions(self._c))

    def die_idle(self, die: int) -> bool:
        return bool(self._lib.cachessd_die_idle(self._c, die))

    def channel_idle(self, channel: int) -> bool:
        return bool(self._lib.cachessd_channel_idle(self._c, channel))

    def read_bandwidth(self) -> int:
        """The most bytes a second that flash can deliver to the host."""
        return int(self._lib.cachessd_read_bandwidth(self._c))

    def read_time(self) -> int:
        """How long a lone read of a unit holds its die, in nanoseconds."""
        return int(self._lib.cachessd_read_time(self._c))

    def program_time(self) -> int:
        return int(self._lib.cachessd_program_time(self._c))

    def decline_reads(self, declining: bool) -> None:
        """For a replacement policy: while this is set, read misses take no slot."""
        self._lib.cachessd_decline_reads(self._c, declining)

    def random(self) -> int:
        """64 random bits, from the option `seed`. Seed other generators with it."""
        return int(self._lib.cachessd_random(self._c))

    def set_timer(self, delay_ns: int) -> None:
        """Have `timer` called once after that much model time, in place of any earlier call."""
        self._lib.cachessd_set_timer(self._c, delay_ns)

    def charge(self, time_ns: int) -> None:
        """Spend firmware time. It delays the request at hand, and later ones wait for it."""
        self._lib.cachessd_charge(self._c, time_ns)

    def charge_after(self, time_ns: int) -> None:
        """The same for work that the request at hand need not wait for."""
        self._lib.cachessd_charge_after(self._c, time_ns)

    def evict(self, slot: int, channel: int | None = None) -> None:
        """Free the slot. Dirty data is programmed on `channel` if that has room."""
        self._lib.cachessd_evict(self._c, slot, NONE if channel is None else channel)

    def clean(self, slot: int, die: int | None = None) -> None:
        """Program a dirty slot in the background, and keep it."""
        self._lib.cachessd_clean(self._c, slot, NONE if die is None else die)

    def pad(self, slot: int) -> None:
        """Under an FTL that maps blocks, have the slot's whole erase block written."""
        self._lib.cachessd_pad(self._c, slot)

    def prefetch(self, unit: int, tag: int = 0) -> Fetch:
        """Fetch the unit in the background. `outcome` gets the tag back."""
        if unit < 0:
            return Fetch.UNMAPPED
        return _FETCHES[self._lib.cachessd_prefetch(self._c, unit, tag)]
