import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from action_shapley.errors import Failure
from action_shapley.evaluating import evaluator
from action_shapley.evaluating.store import KEPT_SECONDS
from tests.action_shapley.evaluating.logged_game import LoggedGame, rewards
from tests.servers.process import has_ended, wait_for
from valuation.coalitions import every_coalition

ALL = every_coalition(4)
HANGING_RUN = """
import sys, pathlib
from action_shapley.evaluating import evaluator
from tests.action_shapley.evaluating.logged_game import LoggedGame
from valuation.coalitions import every_coalition
home = pathlib.Path(sys.argv[1])
evaluator(LoggedGame(home / "log", trouble="hangs"), home, workers=int(sys.argv[2]))(every_coalition(4), 0)
"""


@pytest.fixture
def game(tmp_path):
    return LoggedGame(tmp_path / "log")


def stored(home):
    return sorted(home.glob("evaluations/*/*.json"))


@contextmanager
def hanging_run(home, workers):
    with subprocess.Popen(
        [sys.executable, "-c", HANGING_RUN, home, str(workers)], cwd=Path(__file__).parents[3]
    ) as run:
        try:
            yield run
        finally:
            run.kill()


@pytest.mark.parametrize("workers", [1, 2])
def test_gives_the_games_own_results_and_makes_each_once(game, tmp_path, workers):
    asked = np.concatenate([ALL, ALL[::-1]])
    np.testing.assert_array_equal(evaluator(game, tmp_path, workers=workers)(asked, 3), rewards(asked, 3))
    np.testing.assert_array_equal(evaluator(game, tmp_path, workers=workers)(ALL, 3), rewards(ALL, 3))
    assert len(game.processes()) == 16
    assert (os.getpid() in game.processes()) == (workers == 1)
    assert sorted(tmp_path.glob("evaluations/*/*")) == stored(tmp_path)


def test_other_data_or_another_seed_is_evaluated_afresh(game, tmp_path):
    for each, seed in ((game, 0), (game, 1), (replace(game, data="tomorrow"), 0)):
        np.testing.assert_array_equal(evaluator(each, tmp_path, workers=1)(ALL, seed), rewards(ALL, seed))
    assert len(game.processes()) == 48


def test_takes_an_empty_batch(game, tmp_path):
    assert evaluator(game, tmp_path, workers=1)(ALL[:0], 0).shape == (0, 2)


def test_the_search_agent_stores_nothing(game, tmp_path):
    evaluator(replace(game, agent="search"), tmp_path)(ALL, 0)
    assert not (tmp_path / "evaluations").exists()


def test_tells_the_time_to_expect_before_the_first_evaluation(game, tmp_path):
    told = []
    evaluate = evaluator(
        replace(game, n=20), tmp_path, lambda text: told.append((text, game.processes())), budget=2400, workers=1
    )
    evaluate(np.ones((1, 20), dtype=bool), 0)
    assert told[0] == ("Training up to 2,400 PPO agents on 1 core: about 10 min.", [])


def test_a_killed_run_loses_only_what_was_in_flight_and_leaves_no_worker(game, tmp_path):
    with hanging_run(tmp_path, workers=2):
        wait_for(lambda: len(stored(tmp_path)) == 15 and len(game.processes()) == 16)
    wait_for(lambda: all(map(has_ended, game.processes())))
    np.testing.assert_array_equal(evaluator(game, tmp_path, workers=1)(ALL, 0), rewards(ALL, 0))
    assert len(game.processes()) == 17


def test_a_shard_leaves_anothers_claim_alone_until_that_one_dies(game, tmp_path):
    with ThreadPoolExecutor() as threads, hanging_run(tmp_path, workers=1) as other:
        wait_for((tmp_path / "log.hangs").exists)
        result = threads.submit(evaluator(game, tmp_path, workers=1), ALL, 0)
        wait_for(lambda: len(stored(tmp_path)) == 15)
        assert not result.done()
        other.kill()
        np.testing.assert_array_equal(result.result(), rewards(ALL, 0))
    assert len(game.processes()) == 17


@pytest.mark.parametrize(("trouble", "error"), [("dies", Failure), ("raises", ArithmeticError)])
def test_a_crash_is_an_error_and_never_a_failed_agent(game, tmp_path, trouble, error):
    with pytest.raises(error, match=r"died|diverged"):
        evaluator(replace(game, trouble=trouble), tmp_path, workers=2)(ALL, 0)
    np.testing.assert_array_equal(evaluator(game, tmp_path, workers=1)(ALL, 0), rewards(ALL, 0))


def test_a_worker_that_loads_torch_late_is_not_taken_for_a_leak(game, tmp_path, recwarn):
    evaluator(replace(game, trouble="grows"), tmp_path, workers=2)(ALL, 0)
    assert len(set(game.processes())) <= 2
    assert [warning for warning in recwarn if "worker" in str(warning.message)] == []


def test_a_file_that_a_power_cut_emptied_is_evaluated_again(game, tmp_path):
    evaluator(game, tmp_path, workers=1)(ALL, 0)
    stored(tmp_path)[0].write_bytes(b"")
    np.testing.assert_array_equal(evaluator(game, tmp_path, workers=1)(ALL, 0), rewards(ALL, 0))
    assert len(game.processes()) == 17


def test_old_games_are_removed_but_not_the_one_that_is_resumed(game, tmp_path):
    for each in (game, replace(game, data="last month")):
        evaluator(each, tmp_path, workers=1)(ALL, 0)
    for folder in (tmp_path / "evaluations").iterdir():
        os.utime(folder, (0, time.time() - 2 * KEPT_SECONDS))
    evaluator(game, tmp_path, workers=1)(ALL, 0)
    assert (len(stored(tmp_path)), len(game.processes())) == (16, 32)
