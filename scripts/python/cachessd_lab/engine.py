# SPDX-License-Identifier: BSD-3-Clause
"""Make a list of runs, each once: what an earlier call finished is taken from the cache."""

import queue
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import fio_jobs, worker
from .backend import Backend, Job, Local, cores
from .cache import Cache, Fingerprint
from .console import EXIT_USAGE, LabError, Progress
from .places import binary, default_cache
from .runs import Result, Run

POLL_S = 0.5


class Interrupted(KeyboardInterrupt):
    """Ctrl-C. `results` has those that succeeded, in order; the same call carries on from there."""

    def __init__(self, results: list[Result], total: int) -> None:
        super().__init__(f"{len(results)} of {total} runs are kept")
        self.results = results


def _fingerprints(cache: Cache, paths: Iterable[Path]) -> dict[Path, Fingerprint | str]:
    """A file that cannot be read has the reason instead."""

    def take(path: Path) -> Fingerprint | str:
        try:
            return cache.fingerprint(path)
        except OSError as error:
            return f"cannot read {path}: {error.strerror}"

    unique = list(dict.fromkeys(paths))
    pool = ThreadPoolExecutor(cores())
    try:
        return dict(zip(unique, pool.map(take, unique), strict=True))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _plan(runs: list[Run], cache: Cache, timeout_s: float | None) -> list[Job | str]:
    """Each run's job, or why it has none."""
    program = binary()
    arguments = [run.arguments() for run in runs]
    paths = [[program, *(w for w in words if isinstance(w, Path))] for words in arguments]
    known = _fingerprints(cache, (path for each in paths for path in each))
    jobs: list[Job | str] = []
    for run, own in zip(fio_jobs.spelled_out(runs), paths, strict=True):
        files = {path: found for path in own if isinstance(found := known[path], Fingerprint)}
        if faults := [str(known[path]) for path in own if path not in files]:
            jobs.append(faults[0])
            continue
        if isinstance(run, str):
            jobs.append(run)
            continue
        words = run.arguments()
        window = None if run.window is None else str(run.window)
        content = [[files[w].digest] if isinstance(w, Path) else w for w in (program, *words)]
        key = cache.key([content, window])
        jobs.append(Job(key, program, words, run.trace_files(), files, window, timeout_s))
    return jobs


def _changed_file(job: Job) -> Path | None:
    for path, before in job.files.items():
        try:
            if worker.signature(path) != before.signature and worker.sha256(path) != before.digest:
                return path
        except OSError:
            return path
    return None


def _keep(cache: Cache, job: Job, outcome: worker.Outcome) -> worker.Outcome:
    """Only a success is kept, so that a failed run is tried again."""
    if changed := _changed_file(job):
        return worker.failure(f"{changed} changed meanwhile; run the command again")
    if "error" not in outcome:
        cache.put(job.key, outcome)
    return outcome


def _result(run: Run, job: Job | str, outcomes: dict[str, worker.Outcome]) -> Result | None:
    if isinstance(job, str):
        return Result(run, error=job, status=EXIT_USAGE)
    digests = {path: file.digest for path, file in job.files.items()}
    outcome = outcomes.get(job.key)
    return None if outcome is None else Result(run, job.key, digests=digests, **outcome)


def _open(jobs: int | None, scheduler: str | None) -> Backend:
    if scheduler is None:
        return Local(jobs)
    from .cluster import Cluster

    return Cluster(scheduler)


def _make(
    backend: Backend,
    todo: list[Job],
    cache: Cache,
    outcomes: dict[str, worker.Outcome],
    bar: Progress,
) -> None:
    ended: queue.SimpleQueue[worker.Outcome | LabError] = queue.SimpleQueue()

    # Runs are kept by the thread that ends them, where Ctrl-C cannot come between.
    def done(job: Job, outcome: worker.Outcome) -> None:
        try:
            outcomes[job.key] = _keep(cache, job, outcome)
            ended.put(outcomes[job.key])
        except LabError as error:
            ended.put(error)

    try:
        # The longest go first, so that no core is left with one at the end.
        for job in sorted(todo, key=lambda job: -sum(job.files[t].size for t in job.traces)):
            backend.submit(job, done)
        while bar.done < bar.total:
            bar.show()
            try:
                outcome = ended.get(timeout=POLL_S)
            except queue.Empty:
                backend.poll()
                continue
            if isinstance(outcome, LabError):
                raise outcome
            bar.done += 1
            bar.failed += "error" in outcome
    finally:
        backend.close()
        bar.clear()


def execute(
    runs: Iterable[Run],
    *,
    cache: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout_s: float | None = None,
    fresh: bool = False,
    progress: bool = True,
) -> list[Result]:
    """A Result for each run, in order. A run that fails has an `error`, and stops no other.

    `jobs` run at once, one a core by default, unless a Dask `scheduler` is given. `fresh` makes
    them all again. Ctrl-C raises Interrupted.
    """
    runs = list(runs)
    store = Cache(cache or default_cache())
    plan = _plan(runs, store, timeout_s)
    unique = {job.key: job for job in plan if isinstance(job, Job)}
    outcomes = {
        key: found | {"cached": True} for key in unique if not fresh and (found := store.get(key))
    }

    def results() -> list[Result]:
        ended = (_result(run, job, outcomes) for run, job in zip(runs, plan, strict=True))
        return [result for result in ended if result is not None]

    if todo := [job for key, job in unique.items() if key not in outcomes]:
        try:
            bar = Progress(len(unique), len(outcomes), progress)
            _make(_open(jobs, scheduler), todo, store, outcomes, bar)
        except KeyboardInterrupt:
            # Ctrl-C reaches the replays too, and one may die of it before we hear of it.
            raise Interrupted([each for each in results() if each.ok], len(runs)) from None
    return results()
