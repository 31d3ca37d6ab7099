import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import psutil
import pytest
from fragile_trials import dies
from stalling_trials import stalls_once
from toy_command import main

from benchmarks.harness.provenance import ROOT
from benchmarks.harness.rows import Row
from benchmarks.harness.trials import run

LOOPBACK = "127.0.0.1"


def wait_for(condition):
    for _ in range(2400):
        if found := condition():
            return found
        time.sleep(0.05)
    raise TimeoutError


class Cluster:
    """A real scheduler and its workers, each a process of its own."""

    def __init__(self, folder):
        self.folder, self.processes = folder, {}

    def start(self, *arguments):
        private = ["--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(Path(__file__).parent)]),
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
        }
        process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *private], env=environment)
        self.processes[process.pid] = process
        return process

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self.start("scheduler", "--port", "0", "--scheduler-file", str(file))
        self.address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]

    def start_worker(self, restarts=False):
        return self.start("worker", self.address, "--nanny" if restarts else "--no-nanny", "--nthreads", "1")


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    try:
        yield cluster
    finally:
        for process in cluster.processes.values():
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_what_joblib_gives(cluster, tmp_path):
    cluster.start_scheduler()
    workers, log = {cluster.start_worker().pid for _ in range(2)}, tmp_path / "attempts"
    planned = Row("", stalls_once, {"stalling_seed": 1002, "log": str(log)}).trials(range(1000, 1006))
    with ThreadPoolExecutor(1) as background:
        running = background.submit(run, planned, 1, tmp_path / "dask", cluster.address)
        try:
            victim = int(wait_for(lambda: log.exists() and log.read_text()))
            wait_for(lambda: list(tmp_path.glob("dask/*.json")))  # Midway: one is stored, and one is under way.
            sockets = [own for pid in cluster.processes for own in psutil.Process(pid).net_connections()]
            cluster.processes[victim].kill()
            results = running.result(timeout=120)
        finally:
            cluster.scheduler.kill()  # Or a failed test would wait for ever.
    assert {own.laddr.ip for own in sockets} == {LOOPBACK}
    assert [int(pid) for pid in log.read_text().split()] == [victim, *(workers - {victim})]
    assert [result.error for result in results] == [None] * 6
    assert [result.values for result in results] == [result.values for result in run(planned, 1, tmp_path / "joblib")]
    assert len({result.values["return"] for result in results}) == 6


@pytest.mark.slow
def test_a_trial_that_kills_its_dask_worker_fails_and_those_behind_it_do_not(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")  # So that Dask gives up at once.
    cluster.start_scheduler()
    cluster.start_worker(restarts=True)
    results = run(Row("", dies, {"always_at": 0}).trials(range(6)), 1, tmp_path / "store", cluster.address)
    assert [result.values.get("score") for result in results] == [None, 1, 2, 3, 4, 5]
    assert "worker process died" in results[0].error


@pytest.mark.slow
def test_a_dead_joblib_worker_means_a_retry_and_then_a_failure(tmp_path):
    settings = {"once_at": 0, "always_at": 4, "marker": str(tmp_path / "died")}
    results = run(Row("", dies, settings).trials(range(6)), 2, tmp_path / "store")
    assert [result.values.get("score") for result in results] == [0, 1, 2, 3, None, 5]
    assert (tmp_path / "died").exists()
    assert "worker process died" in results[4].error
    assert len(list((tmp_path / "store").iterdir())) == 5


@pytest.mark.parametrize(
    ("fault", "remedy"), [("silent", "dask scheduler"), ("no port", "dask scheduler"), ("missing", '".[dask]"')]
)
def test_a_cluster_that_cannot_be_used_is_refused_with_a_remedy(fault, remedy, tmp_path, monkeypatch, capsys):
    if fault == "missing":
        monkeypatch.setitem(sys.modules, "distributed", None)
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind((LOOPBACK, 0))
        address = LOOPBACK if fault == "no port" else f"tcp://{LOOPBACK}:{deaf.getsockname()[1]}"
        with pytest.raises(SystemExit, match="2"):
            main([Row("toy", dies, {"always_at": None})], [f"--scheduler={address}", f"--store={tmp_path}"])
    assert remedy in capsys.readouterr().err
