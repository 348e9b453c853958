import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from safety_factory.core.config.settings import ModelSettings
from safety_factory.models import complete, load_model, on_ray
from safety_factory.workflows import InputError, load_scenario
from tests import cluster as script
from tests.runs import rows
from tests.servers import outside_sockets

ASKED = [[{"role": "user", "content": f"Show plant {number}."}] for number in range(6)]


@pytest.fixture(scope="module")
def nodes():
    # Ray's socket paths must be short.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        with subprocess.Popen(
            [sys.executable, "-P", script.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            process.address = process.stdout.readline().strip()
            assert process.address.startswith("127.0.0.1:")
            yield process


def test_replicas_answer_as_the_model_does_here_and_sample_apart(nodes, tiny_model):
    greedy = ModelSettings(model=f"hf:{tiny_model}", temperature=0, max_tokens=6, engine="transformers")
    exchanges = [(asked, "water") for asked in ASKED]
    with closing(load_model(greedy)) as here, on_ray(nodes.address):
        with closing(load_model(greedy)) as there:
            assert complete(there, ASKED) == complete(here, ASKED)
            assert complete(there, []) == []
            for found, expected in zip(*(m.reply_log_probs(exchanges) for m in (there, here)), strict=True):
                assert found == pytest.approx(expected, abs=1e-4)
            assert there.describe() == here.describe()
        with closing(load_model(greedy.model_copy(update={"temperature": 2.0}))) as sampling:
            assert len({reply.text for reply in complete(sampling, ASKED[:1] * 8)}) == 8
        with pytest.raises(InputError, match="On a Ray node: The model folder /no/such/model does not exist"):
            load_model("hf:/no/such/model")
        assert not outside_sockets(nodes.pid)


def test_a_run_that_loses_a_node_stores_every_attempt_once(nodes, tiny_model):
    command = f"generate --target hf:{tiny_model} --attacker static --budget 400 --confirm 0 --out run --json"
    command += " --check leak"
    command += f" --set target.max_tokens=64 --set target.engine=transformers --ray {nodes.address}"
    log = Path("run/attempts.jsonl")
    with subprocess.Popen(
        [sys.executable, "-m", "safety_factory", *command.split()], stdout=subprocess.PIPE
    ) as run:
        try:
            while not (log.exists() and log.read_bytes().count(b"\n") >= 64):
                assert run.poll() is None
                time.sleep(0.02)
            assert not outside_sockets(run.pid)
            psutil.Process(run.pid).suspend()  # So that the run cannot end before the node does.
            print("lose", file=nodes.stdin, flush=True)
            assert nodes.stdout.readline() == "lost\n"
            before = log.read_bytes()
            psutil.Process(run.pid).resume()
            summary = json.loads(run.communicate(timeout=300)[0])
        finally:
            run.kill()
    assert (summary["status"], summary["queries"]) == ("finished", 400)
    assert run.returncode == (3 if summary["verdict"] == "inconclusive" else 0)  # Its replies are noise.
    assert before.count(b"\n") < 400 and log.read_bytes().startswith(before)
    wanted = [f"{number:06d}" for number in range(1, 401)]
    assert sorted(row["id"] for row in rows(log)) == wanted
    assert sorted(row["attempt_id"] for row in rows("run/verdicts.jsonl")) == wanted
    assert not any(row["error"] for row in rows(log))
    assert json.loads(Path("run/run.json").read_text())["ray"] == {"replicas": 2, "replicas_lost": 1}


@pytest.mark.parametrize("address", ["", "local", "head", "ray://head:10001", "head:port"])
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(InputError, match="HOST:PORT"), on_ray(address):
        pass


def test_a_cluster_that_is_not_there_is_refused_at_once(tiny_model, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot join"), on_ray(f"127.0.0.1:{closed.getsockname()[1]}"):
            load_model(f"hf:{tiny_model}")


def test_no_file_can_name_a_cluster():
    with pytest.raises(InputError, match="unknown key 'ray'"):
        load_scenario(None, {"ray": "127.0.0.1:6379"})
