"""Give each core its own share of the inputs.

torch would split each small operation between the cores, and cannot split a batch of factorisations
at all. Whole shares keep every core busy, since torch and NumPy release Python's lock.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from threading import Event
from typing import Any

from threadpoolctl import ThreadpoolController

from noisebounds.networks.devices import one_thread

_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


@dataclass(frozen=True)
class Threads:
    """``map`` keeps the order of its items. Long work should end once ``abandoned`` is set."""

    count: int = 1
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map
    abandoned: Event = field(default_factory=Event)


@contextmanager
def side_by_side(count: int) -> Iterator[Threads]:
    """This many threads, each of which computes on one core."""
    with one_thread(), _libraries().limit(limits=1, user_api="blas"):
        if count == 1:
            yield Threads()
            return
        pool = ThreadPoolExecutor(count)
        threads = Threads(count, pool.map)
        try:
            yield threads
        finally:
            threads.abandoned.set()  # after Ctrl-C, say
            pool.shutdown(cancel_futures=True)
