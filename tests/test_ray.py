"""The Ray executor, on a real cluster of two nodes on loopback that reports to no one."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from conftest import SAMPLE, results_in

import semhash_llm
from semhash_llm.runtime.ray_pool import private_ray
from semhash_llm.runtime.workers import Workers

ray = pytest.importorskip("ray")


@pytest.fixture(scope="module")
def address():
    from ray.cluster_utils import Cluster

    with private_ray():
        cluster = Cluster(enable_token_auth=False)
        for _ in range(2):
            cluster.add_node(num_cpus=1, include_dashboard=False, object_store_memory=100 << 20)
        ray.init(cluster.address, log_to_driver=False)
        yield cluster.address
        ray.shutdown()
        cluster.shutdown()


@pytest.fixture
def expected(tmp_path, small_batches):
    semhash_llm.dedup_files(SAMPLE, tmp_path / "local", cut_fragments=True)
    return results_in(tmp_path / "local")


def busy_workers():
    return [process for process in psutil.Process().children(recursive=True) if process.cmdline()[:1] == ["ray::_run"]]


def test_tasks_run_on_both_nodes(address):
    with Workers(executor="ray", ray_address=address) as workers:
        nodes = workers.map(eval, ["__import__('time').sleep(0.2) or __import__('ray').get_runtime_context().get_node_id()"] * 60)
    assert len(set(nodes)) == 2


def test_the_result_is_the_local_one(address, expected, tmp_path):
    semhash_llm.dedup_files(SAMPLE, tmp_path / "ray", cut_fragments=True, executor="ray", ray_address=address)
    assert results_in(tmp_path / "ray") == expected


def test_also_when_a_worker_is_killed(address, expected, tmp_path):
    killed, done = [], threading.Event()

    def kill():
        while not killed and not done.is_set():
            if len(list(tmp_path.glob(".ray.partial/work/*"))) > 5 and (busy := busy_workers()):
                os.kill(busy[0].pid, signal.SIGKILL)
                killed.append(busy[0])
            time.sleep(0.001)

    (killer := threading.Thread(target=kill)).start()
    try:
        semhash_llm.dedup_files(SAMPLE, tmp_path / "ray", cut_fragments=True, executor="ray", ray_address=address)
    finally:
        done.set()
        killer.join()
    assert killed
    assert results_in(tmp_path / "ray") == expected


def test_a_mistake_in_a_task_gets_one_line(address, cli, tmp_path):
    (source := tmp_path / "in.csv").write_text("id;text\n1;Fir\n")
    assert "--delimiter" in cli(
        "dedup", source, "-o", tmp_path / "out", "--executor", "ray", "--ray-address", address, fails=True
    )


def test_the_command_starts_a_ray_of_its_own_on_loopback(tmp_path):
    command = [Path(sys.executable).with_name("semhash-llm"), "dedup", SAMPLE, "-o", tmp_path / "ray", "--executor", "ray"]
    hosts, programs = set(), set()
    with psutil.Popen([*command, "--workers", "1"], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            try:
                for process in [run, *run.children(recursive=True)]:
                    programs.add(" ".join(process.cmdline()[:3]))
                    hosts |= {end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end}
            except psutil.Error:
                pass
            time.sleep(0.2)
    semhash_llm.dedup_files(SAMPLE, tmp_path / "local")
    assert results_in(tmp_path / "ray") == results_in(tmp_path / "local")
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert any("raylet" in program for program in programs) and not any("dashboard.py" in program for program in programs)
