from airflow.sdk.definitions._internal.contextmanager import DagContext

from action_shapley.airflow import study_dags
from tests.manual import ROOT, blocks


def test_the_python_examples_build_their_dags(write_study, tmp_path, monkeypatch):
    names = {"study_dags": study_dags, "folder": write_study().parent}
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(DagContext, "current_autoregister_module_name", "sys")
    monkeypatch.setattr(DagContext, "autoregistered_dags", set())
    for example in blocks("docs/airflow.md", "python"):
        exec(compile(example, __file__, "exec"), names)
    dags = {dag.dag_id: dag for dag, _ in DagContext.autoregistered_dags}

    assert names["action_shapley.cooling"].get_task("value").queue == "training"
    assert dags["deploy_controller"].task_ids == ["deploy"]
    assert dags["capacity"].get_task("cooling.pull").upstream_task_ids == {"load_test"}
