"""Processes that train agents: one a core, each with one thread."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, as_completed
from typing import TYPE_CHECKING

import loky

from action_shapley.errors import Failure
from action_shapley.evaluating.store import Store
from valuation.arrays import Bools

if TYPE_CHECKING:
    from valuation.game import Game

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
# loky restarts a worker that has grown by 300 MB since its first task. Loading torch takes more, and may come later.
_VARIABLES = _ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}
_IDLE_SECONDS = 60
_game: "Game"


class Workers:
    """A single worker is this process. Others start on first use and end with this object."""

    def __init__(self, game: "Game", store: Store, count: int | None) -> None:
        # Unlike the standard library's, this count heeds a container's CPU limit.
        self.count: int = count or loky.cpu_count()
        self._game, self._store = game, store
        self._pool: loky.ProcessPoolExecutor | None = None

    def ensure(self, coalitions: Bools, seed: int, *, wait: bool) -> Iterator[bool]:
        """`Store.ensure` for each coalition, in the order of finishing."""
        if self.count == 1:
            yield from (self._store.ensure(coalition, seed, self._game.evaluate, wait=wait) for coalition in coalitions)
            return
        pool = self._pool = self._pool or loky.ProcessPoolExecutor(
            self.count, timeout=_IDLE_SECONDS, initializer=_start, initargs=(self._game, os.getpid()), env=_VARIABLES
        )
        try:
            for future in as_completed([pool.submit(_ensure, self._store, each, seed, wait) for each in coalitions]):
                yield future.result()
        except BaseException as error:
            self._pool = None
            pool.shutdown(kill_workers=True)
            if isinstance(error, BrokenExecutor):
                raise Failure(
                    "a process that was training an agent died, perhaps for want of memory; "
                    "run again to resume from the stored evaluations, with LOKY_MAX_CPU_COUNT set to use fewer cores"
                ) from error
            raise


def _start(game: "Game", parent: int) -> None:
    global _game
    _game = game
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _ensure(store: Store, coalition: Bools, seed: int, wait: bool) -> bool:
    return store.ensure(coalition, seed, _game.evaluate, wait=wait)
