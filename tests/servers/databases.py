"""PostgreSQL and Redis, tuned for speed over durability."""

import os
import pwd
import secrets
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psycopg2

from tests.servers.process import HOST, Server, free_port, program, scratch_folder


def postgresql_program(name):
    return program(name, folders=sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))


@contextmanager
def postgresql(*, settings=None):
    """`url` opens the database `postgres` through psycopg2."""
    initdb = Path(postgresql_program("initdb")).resolve()
    port, password = free_port(), secrets.token_hex(12)
    settings = {"listen_addresses": HOST, "port": port, "unix_socket_directories": "", "fsync": "off"} | (
        settings or {}
    )

    def connect():
        return psycopg2.connect(host=HOST, port=port, user="postgres", password=password)

    def ready():
        try:
            connect().close()
        except psycopg2.OperationalError:
            return False
        return True

    with scratch_folder() as folder:
        (folder / "password").write_text(password)
        as_owner = {"cwd": folder, **_hand_over(folder)}
        options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        subprocess.run([initdb, "--no-sync", *options, "data"], check=True, stdout=subprocess.DEVNULL, **as_owner)
        command = [initdb.with_name("postgres"), "-D", "data", *(f"--{key}={value}" for key, value in settings.items())]
        url = f"postgresql+psycopg2://postgres:{password}@{HOST}:{port}/postgres"
        with Server(
            command, folder / "log", ready, port=port, url=url, stop_signal=signal.SIGINT, **as_owner
        ) as server:
            server.password = password
            yield server


@contextmanager
def redis():
    port, password = free_port(), secrets.token_hex(12)
    command = [program("redis-server"), "--bind", HOST, "--port", port, "--save", "", "--requirepass", password]
    with scratch_folder() as folder:
        log = folder / "log"
        url = f"redis://:{password}@{HOST}:{port}/0"
        with Server(
            command, log, lambda: "Ready to accept" in log.read_text(), port=port, url=url, cwd=folder
        ) as server:
            yield server


def _hand_over(folder):
    """PostgreSQL refuses to run as root, so root gives the folder to `nobody`. Returns the options for Popen."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
