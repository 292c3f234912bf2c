"""What the autoencoder adds to the model of the context. Statistical."""

from unittest.mock import patch

import numpy as np

from benchmarks.figures import record, table
from valuation.measuring import context_fit

SEEDS = range(5)
CELLS, ROWS = 10, 1000
RESPONSES = {
    "linear": lambda cause: cause[:, 0] + 0.5 * cause[:, 1],
    "a knee": lambda cause: 2 * np.maximum(cause[:, 0] + 0.5 * cause[:, 1], 0) ** 2,
    "a U shape": lambda cause: 2 * cause[:, 0] ** 2,
    "a wave": lambda cause: np.sin(4 * cause[:, 0]),
}


def errors(signals, response, seed):
    """The effect's error on new rows without and with the autoencoder on offer, and whether it was taken."""
    rng, count = np.random.default_rng(seed), CELLS * ROWS
    cause = rng.uniform(-1, 1, (2 * count, 2))
    seen = cause @ rng.normal(size=(2, signals)) + rng.normal(0, 0.25, (2 * count, signals))
    effect = response(cause)
    sample = context_fit.ContextSample(list(seen[:count].T), np.split(np.arange(count), CELLS), seed)
    readings = effect[:count] + rng.normal(0, 0.3, count)
    fits = []
    # Without the autoencoder, the network sits on all the signals themselves.
    for fewest in (signals + 1, 1):
        with patch.object(context_fit, "FEWEST_SIGNALS_TO_ENCODE", fewest):
            fits.append(sample.fit(readings).effect)
    misses = [np.std(fit.at(seen[count:]) - effect[count:]) / np.std(effect) for fit in fits]
    return *misses, fits[1].kind == "autoencoder"


if __name__ == "__main__":
    rows = []
    for signals in (3, 8, 20, 100):
        for name, response in RESPONSES.items():
            without, offered, taken = np.mean([errors(signals, response, seed) for seed in SEEDS], axis=0)
            rows.append((signals, name, f"{without:.2f}", f"{offered:.2f}", f"{taken:.0%}"))
    method = f"""Simulated: noisy signals that share two hidden causes, and a metric that follows those causes.
The error is that of the context's effect on new rows, as a share of the effect, over {len(SEEDS)} seeds.
A run offers the autoencoder from {context_fit.FEWEST_SIGNALS_TO_ENCODE} signals, where a network on the signals
themselves finds a bend, and keeps it if it predicts held-out blocks better; here it is offered at every size."""
    header = ("signals", "response", "error without", "error with it on offer", "kept")
    record("autoencoder", f"## What the autoencoder adds\n\n{method}\n\n{table(header, rows)}")
