"""The `select` step: writes a release's files into a draft, and returns its result."""

from concurrent.futures import ThreadPoolExecutor
from math import isfinite
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from action_shapley.controller import load_controller
from action_shapley.controller_files import KnobLimits, SavedController, save_controller
from action_shapley.drift.reference import save_reference
from action_shapley.explaining.history import with_history
from action_shapley.explaining.results import describe
from action_shapley.framing import problem_sha256
from action_shapley.pipeline.run import Part
from action_shapley.pipeline.selecting import Selected, select
from action_shapley.registry.registry import Registry
from action_shapley.release.manifest import SURFACE, TRAINING_SET
from action_shapley.result import Result, Slice
from action_shapley.study.schema import Study
from telemetry.table import DATASET, SERIES, SETTLING, TIME
from valuation.arrays import Bools
from valuation.blueprint import Blueprint, MetricModel, WorldModel
from valuation.game import pace
from valuation.options import Options

_ROWS_AT_ONCE = 2**19
_PLAIN_NAMES = {TIME: "timestamp", DATASET: "dataset", SERIES: "series", SETTLING: "settling"}


def draft_release(part: Part, draft: Path) -> Result:
    study, run, telemetry, valued = part.study, part.run, part.shelf["telemetry"], part.shelf["valued"]
    promoted, selected = Registry(run.home).promoted(study.name), None
    with threadpool_limits(1), ThreadPoolExecutor(1) as beside:
        written = None
        if valued.values:
            selected = select(study, valued, telemetry.dataset_ids, promoted, run.home)
            rows = telemetry.rows.copy(deep=False)  # pandas does not promise that two threads can share one table.
            written = beside.submit(_write_training_set, draft / TRAINING_SET, rows, selected.chosen)
            write_controller(draft, study, valued.options, selected)
            save_reference(study, telemetry, load_controller(draft), draft)
            (draft / SURFACE).write_text(_surface(study, valued.options, selected).model_dump_json(), encoding="utf-8")
        result = describe(study, telemetry, part.shelf["mdp"], valued, selected, promoted, run.now)
        if written:
            written.result()
        return with_history(study, telemetry, valued.options, result, promoted)


def write_controller(draft: Path, study: Study, options: Options, selected: Selected) -> None:
    survey, recommendation = options.jury.survey, selected.recommendation
    saved = SavedController(
        problem_sha256=problem_sha256(study),
        knobs=tuple(
            KnobLimits(name, _finite(knob.bounds[0]), _finite(knob.bounds[1]), knob.max_step)
            for name, knob in study.knobs.items()
        ),
        metrics=tuple(goal.metric for goal in study.goals),
        goals=tuple(map(str, study.goals)),
        context=study.context,
        blueprint=Blueprint(
            policy=selected.policy,
            law=options.law,
            noise=np.array([metric.windows.noise for metric in survey.metrics], np.float32),
            pace=pace(options),
            valid_for=recommendation.valid_for if recommendation else survey.context[[0, -1]].T,
        ),
    )
    metrics = tuple(
        MetricModel(each.gauge, each.effect, each.reference_effect, each.row_offset, each.windows.shortfall)
        for each in survey.metrics
    )
    save_controller(draft, saved, WorldModel(survey.space, selected.world, metrics))


def _finite(bound: float) -> float | None:
    return bound if isfinite(bound) else None


def _write_training_set(file: Path, rows: pd.DataFrame, chosen: Bools) -> None:
    names = [_PLAIN_NAMES[name] if _PLAIN_NAMES.get(name, name) not in rows else name for name in rows]
    table = pa.Table.from_pandas(rows, preserve_index=False).rename_columns(names).replace_schema_metadata()
    kept = chosen[rows[DATASET].cat.codes.to_numpy()]
    labels = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(file, table.schema, use_dictionary=labels) as writer:
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            writer.write_table(table.slice(first, _ROWS_AT_ONCE).filter(kept[first : first + _ROWS_AT_ONCE]))


def _surface(study: Study, options: Options, selected: Selected) -> Slice:
    """Over the first two knobs that matter, through the recommendation."""
    jury, space, names = options.jury, options.jury.survey.space, list(study.knobs)
    through = selected.recommendation.setting if selected.recommendation else options.start
    varied = [knob for knob in np.argsort(options.still, kind="stable") if space.axes[knob].high > space.axes[knob].low]
    shown, line = sorted(varied[:2]) or [0], np.linspace(0, 1, 41 if len(varied) < 2 else 25)
    positions = np.tile(space.position(through), (len(line) ** len(shown), 1))
    positions[:, shown] = np.stack(np.meshgrid(*[line] * len(shown), indexing="ij"), -1).reshape(-1, len(shown))
    median = np.median(jury.beliefs[0].predict(positions)[0], axis=0)
    return Slice(
        axes={names[knob]: space.axes[knob].value(line).tolist() for knob in shown},
        through=dict(zip(names, through.tolist(), strict=True)),
        predicted=jury.survey.metrics[0].gauge.value(median).tolist(),
        goal_probability=jury.goal_probability(positions).round(4).tolist(),
    )
