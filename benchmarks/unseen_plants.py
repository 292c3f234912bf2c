"""Plants that are held out: the method is measured on them and never tuned on them.

They are not shipped, so no study reaches them by accident. Each has one trait that the paper's cases lack.
"""

from itertools import product

import numpy as np
from scipy.special import expit

from telemetry.simulated.context import Floats, Signal
from telemetry.simulated.plant import Plant, soft_minimum


def _queueing(busy: Floats) -> Floats:
    """Time in a queue over time in service. Load is shed before the queue can grow without bound."""
    return 1 / (1 - soft_minimum(busy, 0.96))


def _web_tier(replicas: Floats, requests_per_s: Floats, **_: Floats) -> Floats:
    return 22 + 31 * _queueing(requests_per_s / (125 * replicas))


ONE_KNOB = Plant(
    name="one_knob",
    knobs={"replicas": {"min": 12, "max": 44, "step": 1, "start": 42, "prefer": "low"}},
    metric="latency_ms",
    goal={"statistic": "p95", "below": 125, "window": "1h"},
    configurations=np.arange(12.0, 45, 4)[:, None],
    context=(Signal("requests_per_s", 1400, daily=0.22, days=0.04), Signal("payload_kb", 14, jitter=0.1)),
    response=_web_tier,
    noise=0.1,
    run_offset=0.02,
)


def _jvm(
    cpu: Floats, heap_gb: Floats, threads: Floats, cache_mb: Floats, requests_per_s: Floats, **_: Floats
) -> Floats:
    misses = 1 / (1 + cache_mb / 350)
    collecting = 1 + 1.1 / (heap_gb - 0.6 - cache_mb / 1024)
    busy = requests_per_s * (0.0022 + 0.001 * misses) * collecting**0.5 / cpu
    waiting_for_threads = 1 + (requests_per_s / 24 / threads) ** 2
    return (18 + 46 * misses) * collecting * waiting_for_threads * (1 + 0.9 * busy**2)


FOUR_KNOBS = Plant(
    name="four_knobs",
    knobs={
        "cpu": {"min": 2, "max": 6, "start": 2.5, "prefer": "low", "weight": 2},
        "heap_gb": {"min": 3, "max": 9, "start": 4, "prefer": "low"},
        "threads": {"min": 32, "max": 96, "step": 4, "start": 40, "prefer": "low", "weight": 0.25},
        "cache_mb": {"min": 128, "max": 896, "start": 256, "prefer": "low", "weight": 0.5},
    },
    metric="latency_ms",
    goal={"statistic": "p99", "below": 170, "window": "1h"},
    # A third of the three-level factorial design.
    configurations=np.array([2, 3, 32, 128])
    + np.array([2.0, 3, 32, 384]) * [(*levels, sum(levels) % 3) for levels in product(range(3), repeat=3)],
    context=(
        Signal("requests_per_s", 620, daily=0.2, days=0.04),
        Signal("sessions", 9000, jitter=0.04, follows=0.8),
        Signal("log_lines_per_s", 300, jitter=0.15),
    ),
    response=_jvm,
    noise=0.12,
    run_offset=0.02,
    autocorrelation=0.6,
)


def _consumers(consumers: Floats, batch_size: Floats, message_kb: Floats, **_: Floats) -> Floats:
    # The busiest consumer sets the pace, and it holds a whole number of the 24 partitions.
    parallel = 24 / np.ceil(24 / consumers)
    each = batch_size / (0.045 + batch_size * 0.00042 * (message_kb / 4) ** 0.7)
    return each * parallel / (1 + 0.025 * (parallel - 1))


DISCRETE = Plant(
    name="discrete",
    knobs={
        "consumers": {"choices": [3, 4, 6, 8, 12], "start": 3, "prefer": "low"},
        "batch_size": {"choices": [50, 100, 200, 400], "start": 50, "prefer": "low", "weight": 0.4},
    },
    metric="messages_per_s",
    goal={"statistic": "p10", "above": 6200, "window": "1h"},
    configurations=np.array(list(product((3, 4, 6, 8, 12), (50, 100, 200, 400))), dtype=float),
    context=(Signal("message_kb", 4, daily=0.15, peak_hour=2, jitter=0.06), Signal("broker_cpu_pct", 35, daily=0.2)),
    response=_consumers,
    noise=0.07,
    run_offset=0.015,
)


def _cache(cache_gb: Floats, ttl_min: Floats, working_set_gb: Floats, **_: Floats) -> Floats:
    return 135 * (1 - np.exp(-1.5 * cache_gb / working_set_gb)) * ttl_min / (ttl_min + 2.5)


SATURATING = Plant(
    name="saturating",
    knobs={
        "cache_gb": {"min": 4, "max": 32, "start": 6, "prefer": "low"},
        "ttl_min": {"min": 5, "max": 45, "start": 10, "prefer": "low", "weight": 0.5},
    },
    metric="hit_pct",
    goal={"statistic": "mean", "above": 88, "window": "1h"},
    configurations=np.array(list(product((4, 9, 15, 23, 32), (5, 20, 45))), dtype=float),
    context=(Signal("working_set_gb", 14, daily=0.18, days=0.05), Signal("gets_per_s", 21000, follows=1.2)),
    response=_cache,
    noise=0.04,
    run_offset=0.01,
    ceiling=100,
)


def _search_index(memory_gb: Floats, cpu: Floats, index_gb: Floats, queries_per_s: Floats, **_: Floats) -> Floats:
    from_disk = expit((index_gb + 1.5 - memory_gb) / 0.3)
    return 24 * (1 + 11 * from_disk) * (1 + 0.8 * (queries_per_s / (140 * cpu)) ** 2)


CLIFF = Plant(
    name="cliff",
    knobs={
        "memory_gb": {"min": 6, "max": 21, "start": 20, "prefer": "low"},
        "cpu": {"min": 2, "max": 6, "start": 6, "prefer": "low"},
    },
    metric="latency_ms",
    goal={"statistic": "p99", "below": 60, "window": "1h"},
    configurations=np.array(list(product((6, 9, 12, 15, 18, 21), (2, 4, 6))), dtype=float),
    context=(Signal("queries_per_s", 260, daily=0.25), Signal("index_gb", 8.4, days=0.015, jitter=0.01)),
    response=_search_index,
    noise=0.13,
    run_offset=0.025,
    autocorrelation=0.6,
)


def _pool(pool_size: Floats, vcpu: Floats, clients: Floats, **_: Floats) -> Floats:
    waiting = 1.6 * clients / pool_size
    contending = 7 * (pool_size / (5 * vcpu)) ** 1.8
    return 6 + 40 / vcpu + waiting + contending


U_SHAPE = Plant(
    name="u_shape",
    knobs={
        "pool_size": {"min": 10, "max": 90, "step": 2, "start": 84},
        "vcpu": {"min": 4, "max": 12, "start": 7, "prefer": "low"},
    },
    metric="latency_ms",
    goal={"statistic": "p95", "below": 38, "window": "1h"},
    configurations=np.array(list(product((10, 22, 36, 52, 70, 90), (4, 8, 12))), dtype=float),
    context=(Signal("clients", 240, daily=0.2, days=0.04), Signal("wal_mb_per_s", 18, jitter=0.1, follows=0.9)),
    response=_pool,
    noise=0.09,
    run_offset=0.02,
)


def _hall(water_c: Floats, fan_pct: Floats, it_load_kw: Floats, wet_bulb_c: Floats, **_: Floats) -> Floats:
    return 4 + 0.85 * water_c + it_load_kw / 62 * (70 / fan_pct) ** 0.9 + 0.08 * wet_bulb_c


# The study gives no `settle`: its author has not noticed the lag.
SLOW_LAG = Plant(
    name="slow_lag",
    knobs={
        "water_c": {"min": 8, "max": 17, "start": 9, "prefer": "high"},
        "fan_pct": {"min": 45, "max": 95, "start": 90, "prefer": "low"},
    },
    metric="inlet_temp_c",
    goal={"statistic": "p99", "below": 25, "window": "1h"},
    configurations=np.array(list(product((8, 11, 14, 17), (45, 70, 95))), dtype=float),
    context=(
        Signal("it_load_kw", 450, daily=0.08, days=0.02, jitter=0.015),
        Signal("wet_bulb_c", 14, daily=0.2, peak_hour=16, days=0.12, jitter=0.02),
    ),
    response=_hall,
    noise=0.25,
    run_offset=0.08,
    autocorrelation=0.9,
    additive=True,
    lag_minutes=70,
)


def _encoder(frequency_ghz: Floats, cores: Floats, jobs_per_min: Floats, **_: Floats) -> Floats:
    speed = frequency_ghz**0.85 / (0.12 + 0.88 / cores)
    return 240 / speed * (1 + 0.5 * (jobs_per_min / (2.6 * speed)) ** 2)


_FLEET = [
    *((1.6, 4), (1.6, 4), (1.6, 10), (1.6, 16), (2.0, 8), (2.4, 4), (2.4, 10), (2.4, 10)),
    *((2.4, 10), (2.4, 16), (2.8, 12), (3.2, 4), (3.2, 10), (3.2, 16), (3.2, 16)),
]

BY_HOST = Plant(
    name="by_host",
    knobs={
        "frequency_ghz": {"min": 1.6, "max": 3.2, "start": 3.2, "prefer": "low"},
        "cores": {"min": 4, "max": 16, "step": 1, "start": 16, "prefer": "low"},
    },
    metric="job_seconds",
    goal={"statistic": "p90", "below": 42, "window": "1h"},
    configurations=np.array(_FLEET),
    context=(Signal("jobs_per_min", 18, daily=0.25, peak_hour=20, days=0.05), Signal("input_mb", 480, jitter=0.1)),
    response=_encoder,
    noise=0.1,
    run_offset=0.03,
    hosts=tuple(f"encoder-{number:02}" for number in range(1, len(_FLEET) + 1)),
)

UNSEEN_PLANTS = (ONE_KNOB, FOUR_KNOBS, DISCRETE, SATURATING, CLIFF, U_SHAPE, SLOW_LAG, BY_HOST)
