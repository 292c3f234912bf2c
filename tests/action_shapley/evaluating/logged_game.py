"""A game that logs each evaluation, and can be made to hang or die at one coalition."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_ballast = []


def rewards(coalitions, seed):
    return np.stack([np.sin(coalitions @ 2 ** np.arange(coalitions.shape[1]) + seed), coalitions[:, 0]], axis=1)


@dataclass(frozen=True)
class LoggedGame:
    log: Path
    data: str = "tonight"
    trouble: str | None = None
    """What happens at the coalition that holds player 1 alone. A game that `grows` does so at a process's second."""
    agent: str = "ppo"
    n: int = 4

    def fingerprint(self):
        return self.data

    def evaluate(self, coalitions, seed):
        with self.log.open("a") as log:
            log.write(f"{os.getpid()}\n")
        if self.trouble == "grows" and self.processes().count(os.getpid()) == 2:
            _ballast.append(b"x" * 350_000_000)
            time.sleep(1.1)  # loky looks once a second.
        if np.flatnonzero(coalitions[0]).tolist() == [1]:
            if self.trouble == "dies":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.trouble == "raises":
                raise ArithmeticError("the network diverged")
            if self.trouble == "hangs":
                self.log.with_suffix(".hangs").touch()
                time.sleep(600)
        return rewards(coalitions, seed)

    def processes(self):
        """The one that made each evaluation."""
        return [int(line) for line in self.log.read_text().split()] if self.log.exists() else []
