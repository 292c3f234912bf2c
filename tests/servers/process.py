"""Finds a program, runs it as a server, and ends it with all its children."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

HOST = "127.0.0.1"
TOOLS = Path(__file__).parents[2] / ".tools" / "bin"
"""Where `.ci/programs` puts what Debian lacks."""
_ports_given = set()


def program(*names, folders=()):
    """The path of the first of `names` that is installed. Without one the test skips, or fails in CI."""
    path = os.pathsep.join([str(TOOLS), os.environ.get("PATH", ""), *map(str, folders)])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    stop(f"{names[0]} is not installed")


def free_port():
    while True:
        with socket.create_server((HOST, 0)) as probe:
            port = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def wait_for(condition, what="the condition", timeout=60, interval=0.1):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)
    return value


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="action-shapley-") as folder:
        yield Path(folder)


class Server:
    """A process that can be stopped and started again on the same port, with the same files."""

    def __init__(self, command, log, ready, *, port=None, url=None, stop_signal=signal.SIGTERM, patience=90, **popen):
        self.command = [str(word) for word in command]
        self.log = log
        self.port = port
        self.address = f"{HOST}:{port}"
        self.url = url or f"http://{self.address}"
        self.process = None
        self._ready, self._stop_signal, self._patience, self._popen = ready, stop_signal, patience, popen

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self._popen
            )
        try:
            wait_for(self._is_up, f"{self.command[0]} to start", self._patience)
        except BaseException as error:
            error.add_note(self.log.read_text(errors="replace")[-4000:])
            self.kill()
            raise

    def stop(self):
        self._end(self._stop_signal)

    def kill(self):
        """Ends the server and its descendants with no chance to tidy up."""
        self._end(signal.SIGKILL)

    def _end(self, first_signal):
        if not self.process:
            return
        # Listed first, because Airflow's tasks leave the process group and are orphaned when their parent ends.
        descendants = psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []
        self.process.send_signal(first_signal)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        self.process.wait()
        self.process = None

    def _is_up(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.command[0]} exited with {self.process.returncode}")
        return self._ready()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
