# SPDX-License-Identifier: BSD-3-Clause
"""`make bench`, or `make bench BENCH='WORD...'` for the cases whose names hold one of the words.

`make bench BENCH=soak` runs the soak instead, and fails if that does.
"""

import argparse
import sys
from collections.abc import Callable, Iterator

from . import fio, hop, idle, live, python, replay, schemes, soak, sweep
from .report import Row, print_header, print_row

CASES: dict[str, Callable[[int], Iterator[Row]]] = {
    **live.CASES,
    **fio.CASES,
    **hop.CASES,
    **idle.CASES,
    **replay.CASES,
    **python.CASES,
    **schemes.CASES,
    **sweep.CASES,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("words", nargs="*", help=f"of: {', '.join(CASES)}; or soak")
    parser.add_argument("--rounds", type=int, default=5, help="runs that each median is of")
    parser.add_argument("--seconds", type=int, default=600, help="how long the soak lasts")
    args = parser.parse_args()
    if "soak" in args.words:
        if args.words != ["soak"] or args.seconds < soak.LEAST_SECONDS:
            parser.error(f"give soak alone, with --seconds of {soak.LEAST_SECONDS} or more")
        return soak.main(args.seconds)
    chosen = [name for name in CASES if any(word in name for word in args.words or [""])]
    if not chosen or args.rounds < 1:
        parser.error(f"nothing to run; the cases are {', '.join(CASES)}")

    print_header()
    for name in chosen:
        for row in CASES[name](args.rounds):
            print_row(row)
    return 0


sys.exit(main())
