from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest

from action_shapley.control.memory import memory_file
from action_shapley.control.running import resume
from action_shapley.errors import BadInput, Failure
from action_shapley.registry.promoting import rollback
from action_shapley.registry.registry import Registry
from tests.releases import PLANT_CHANGED, datasets
from tests.servers import free_port


def states(steps):
    return [step.state for step in steps]


def vcpus(steps):
    return [step.setting["vcpu"] for step in steps]


@pytest.mark.parametrize("start", [1, 8])
def test_it_finds_the_cheapest_setting_inside_the_goal_and_stays(service, start):
    service.vcpu = start
    with service.controlled() as windows:
        steps = windows(14)
    assert vcpus(steps)[-4:] == [4] * 4 and states(steps)[-3:] == ["holding"] * 3
    first = service.hook.received[0]
    assert (first["study"], first["release"], first["previous"]) == ("web", service.first, {"vcpu": start})


@pytest.mark.parametrize(("keys", "options"), [({"control": {}}, {}), ({}, {"dry_run": True})])
def test_without_a_way_to_apply_or_in_a_dry_run_it_only_proposes(service, keys, options):
    with service.controlled(service.study({"safe": None}, **keys), **options) as windows:
        (step,) = windows()
    assert step.state == "proposed" and step.chosen["vcpu"] > 1 and step.violated
    assert not service.hook.received and not (service.home / "control").exists()


@pytest.mark.parametrize(("hosts", "observed"), [("ab", 200), ("b", 20)])
def test_a_suspect_host_steers_only_where_no_other_reports(service, hosts, observed):
    service.vcpu = 2
    service.release(datasets=datasets("abcd", "acd", suspect="b"))
    service.live(20)
    faulty = [row | {"host": "b", "latency_ms": row["latency_ms"] / 10} for row in service.rows]
    service.rows = [row for row in [*(row | {"host": "a"} for row in service.rows), *faulty] if row["host"] in hosts]
    with service.controlled(service.study(datasets={"by": "host"})) as windows:
        (step,) = windows(rows=0)
    assert step.observed == pytest.approx(observed, rel=0.05)


def test_it_never_moves_cheaper_while_a_suspect_host_misses_the_goal(service):
    service.vcpu = 8
    service.release(datasets=datasets("abcd", "acd", suspect="b"))
    service.live(20, host="a")
    service.rows += [row | {"host": "b", "latency_ms": row["latency_ms"] * 10} for row in service.rows]
    with service.controlled(service.study(datasets={"by": "host"})) as windows:
        (step,) = windows(rows=0)
    assert (step.state, step.violated, step.doubt.code) == ("holding", False, "suspect_misses")


def test_applying_requires_a_safe_value(service):
    with pytest.raises(BadInput, match=r"knobs\.vcpu\.safe"), service.controlled(service.study({"safe": None})):
        pass


def test_it_keeps_limits_that_are_stricter_than_the_release(service):
    service.vcpu = 8
    with service.controlled(service.study({"min": 5, "start": 5, "max_step": 1})) as windows:
        seen = vcpus(windows(10))
    assert seen[-1] == min(seen) == 5 and np.abs(np.diff(seen)).max() == 1


def test_the_shortest_interval_holds_across_restarts(service):
    changes = []
    for _ in range(9):
        with service.controlled(service.study({"min_interval": "10m", "max_step": 1})) as windows:
            changes += [step.at for step in windows() if step.state == "applied"]
    assert len(changes) >= 2
    assert min(later - earlier for earlier, later in pairwise(changes)) >= timedelta(minutes=10)


@pytest.mark.parametrize("gap", [{"latency_ms": np.nan}, {"vcpu": np.nan}, {"latency_ms": -9999}, {"rows": 5}, None])
def test_it_holds_still_on_missing_data_and_then_goes_on(service, gap):
    service.live(200)
    service.now += timedelta(minutes=10)
    with service.controlled() as windows:
        if gap is None:
            (service.folder / "rows.csv").unlink()
        assert states(windows(**gap) if gap else windows.loops.step()) == ["missing_data"]
        assert not service.hook.received
        assert states(windows()) == ["applied"]


def test_rows_from_before_a_change_settled_are_not_used(service):
    with service.controlled(service.study(settle="3m")) as windows:
        assert states(windows(1) + windows(1, latency_ms=900) + windows(1))[:2] == ["applied", "settling"]
        assert "900" not in service.hook.received[-1]["reason"]


def test_an_overflowing_histogram_is_an_overload(service):
    service.vcpu = 5
    with service.controlled() as windows:
        service.live(17)
        (step,) = windows(rows=3, latency_ms=np.inf)
    assert step.violated and service.vcpu > 5


def test_a_metric_that_is_frozen_throughout_never_leads_cheaper(service):
    service.vcpu = 8
    service.live(240, latency_ms=50.25)
    with service.controlled() as windows:
        assert {(step.state, step.doubt.code) for step in windows(3, latency_ms=50.25)} == {
            ("holding", "frozen_metric")
        }


def test_another_hand_stops_it_until_a_person_resumes(service):
    with service.controlled() as windows:
        windows(2)
        windows(rows=5)
        service.vcpu, written = 8, len(service.hook.received)
        (step,) = windows()
        assert step.state == "stopped" and "something else set vcpu=8" in step.text
    with service.controlled() as windows:
        assert states(windows(2)) == ["stopped"] * 2 and len(service.hook.received) == written
        assert resume(service.study(), service.home) == ["web"]
        assert "applied" in states(windows(3))
    assert resume(service.study(), service.home) == []


def test_jitter_in_the_reading_is_no_other_hand(service):
    service.vcpu = 4
    with service.controlled() as windows:
        assert states(windows(1) + windows(1, vcpu=4.03) + windows(1, vcpu=3.98)) == ["holding"] * 3


def test_a_write_that_never_shows_is_waited_for_and_then_stops_it(service):
    service.obeys = False
    with service.controlled() as windows:
        assert states(windows(5)) == ["applied", "waiting", "waiting", "waiting", "stopped"]
    assert len(service.hook.received) == 1


def test_a_rolling_update_is_waited_for(service):
    service.obeys = False
    with service.controlled() as windows:
        (first,) = windows(host="a")
        service.rows += [{"time": service.now + timedelta(seconds=200), "vcpu": 1, "latency_ms": 400, "host": "b"}]
        service.vcpu = first.chosen["vcpu"]
        assert states(windows(host="a")) == ["waiting"]
        assert states(windows(host="a")) != ["stopped"]


def test_a_failed_write_is_tried_again(service):
    study = service.study(control={"webhook": f"http://127.0.0.1:{free_port()}/secret-path"})
    with service.controlled(study) as windows:
        steps = windows(5)
    assert states(steps) == ["write_failed"] * 5 and "secret-path" not in steps[0].text


def test_two_controllers_cannot_apply_to_one_plant(service):
    with service.controlled() as one, service.controlled() as two, service.controlled(dry_run=True) as watcher:
        one()
        with pytest.raises(Failure, match="another `control`"):
            two()
        assert watcher()[0].observed


def test_a_damaged_memory_stops_it(service):
    with service.controlled() as windows:
        windows()
        memory_file(service.home, "web").write_text('{"format": 2}')
        assert states(windows()) == ["stopped"]


def test_it_follows_a_promotion_and_a_rollback(service):
    with service.controlled() as windows:
        assert windows()[0].release == service.first
        second = service.release().release.id
        assert windows()[0].release == second != service.first
        rollback("web", service.home, reason="worse")
        assert windows()[0].release == service.first


def test_it_waits_for_a_first_release(service):
    with service.controlled(service.study(name="new")) as windows:
        assert states(windows()) == ["no_release"]
        service.release("new")
        assert states(windows()) == ["applied"]


def make_stale(service):
    service.now += timedelta(days=4)


def change_the_plant(service):
    service.release(reasons=PLANT_CHANGED)


def fail_the_check(service):
    held = [{"code": "unreachable", "text": "No."}]
    service.release(reasons=held, promoted_check={"release": service.first, "holds": False, "text": ""})


def damage_the_next_release(service):
    service.release()
    file = Registry(service.home).promoted("web").path / "controller.json"
    file.unlink()


def lose_the_registry(service):
    (service.home / "registry.sqlite").write_text("not a database")


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (make_stale, "stale_release"),
        (change_the_plant, "plant_changed"),
        (fail_the_check, "release_fails"),
        (damage_the_next_release, "release_unreadable"),
        (lose_the_registry, "release_unreadable"),
    ],
)
def test_in_doubt_it_never_moves_cheaper_and_steps_towards_safe_while_violated(service, event, code):
    service.vcpu = 5
    with service.controlled() as windows:
        windows(latency_ms=np.nan)
        event(service)
        service.slowdown = 0.3
        calm = windows(3)
        service.slowdown = 5
        troubled = windows(4)
    assert {step.doubt.code for step in calm + troubled} == {code}
    assert vcpus(calm + troubled) == [5, 5, 5, 5, 6, 7, 8]


def test_a_stricter_goal_counts_before_the_next_run(service):
    service.vcpu = 4
    with service.controlled(service.study(goal={"below": 75, "window": 20})) as windows:
        steps = windows(5)
    assert vcpus(steps) == [4, 5, 6, 6, 6] and steps[0].doubt.code == "goal_changed"


def test_each_plant_of_a_fleet_has_its_own_loop(service):
    service.release("web/cart")
    service.release("web/search")
    service.obeys = False
    with service.controlled(service.study(for_each="service")) as windows:
        steps = windows(service="cart")
    assert [(step.study, step.state) for step in steps] == [("web/cart", "applied"), ("web/search", "missing_data")]
    assert service.hook.received[0]["labels"] == {"service": "cart"}


def test_where_the_release_has_no_move_left_it_goes_on_towards_safe(service):
    service.vcpu, service.slowdown = 8, 2.6
    with service.controlled(service.study({"max": 16, "safe": 16})) as windows:
        steps = windows(8)
    assert vcpus(steps)[:7] == [8] * 6 + [11] and steps[5].doubt.code == "goal_not_regained"
    assert not steps[6].violated and not steps[7].doubt


def test_a_knob_that_is_logged_only_when_it_changes_is_read(service):
    service.live(1)
    service.live(300, vcpu=np.nan)
    with service.controlled(service.study(cleaning={"carry_forward": {"vcpu": "1d"}})) as windows:
        assert states(windows(vcpu=np.nan)) == ["applied"]
