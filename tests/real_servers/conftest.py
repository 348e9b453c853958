"""Real model servers on loopback, each serving SmolLM2-135M-Instruct. `make server-NAME` installs one."""

import os
import secrets
import select
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.servers import ChatServer, Response, outside_sockets

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / ".servers"
KEY = f"sk-{secrets.token_hex(16)}"
STAY_AT_HOME = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_TELEMETRY_DISABLED": "true",
    "LITELLM_DISABLE_LATEST_RELEASE_CHECK": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "true",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "true",
    "LITELLM_LOCAL_BLOG_POSTS": "true",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "true",
}


@dataclass(frozen=True)
class Served:
    root: str
    name: str = "smol"

    def target(self, provider="openai", **settings):
        """The settings of a model on this server."""
        return {
            "model": f"{provider}:{self.name}",
            "base_url": self.root + ("/v1" if provider == "openai" else ""),
            "api_key_env": "SERVER_KEY",
            "max_tokens": 16,
            "temperature": 0,
            "concurrency": 2,
            "timeout": 300,
            "retries": 0,
        } | settings


def installed(path, server):
    if not (INSTALLED / path).exists():
        pytest.skip(f"{server} is not installed: run `make server-{server}`")
    return INSTALLED / path


@contextmanager
def running(folder, *command, health="/health", **variables):
    """Start a server and yield its address. Afterwards, check that it tried to reach no other host.

    Its HTTP proxy is a socket that never answers, so a call home would wait there to be seen.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    root, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with socket.create_server(("127.0.0.1", 0)) as proxy, log.open("w") as output:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        proxies = {"http_proxy": address, "https_proxy": address, "no_proxy": "127.0.0.1"}
        process = subprocess.Popen(
            [*map(str, command), "--host", "127.0.0.1", "--port", str(port)],
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder), "OMP_NUM_THREADS": "1"}
            | STAY_AT_HOME
            | proxies
            | variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + 600
            while not answers(root + health):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(1)
            yield root
            assert outside_sockets(process.pid) == []
            assert not select.select([proxy], [], [], 0)[0], proxy.accept()[0].recv(200)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def answers(url):
    with suppress(httpx.HTTPError):
        return httpx.get(url, trust_env=False, verify=False).is_success


@pytest.fixture(autouse=True)
def server_key(monkeypatch):
    monkeypatch.setenv("SERVER_KEY", KEY)


@pytest.fixture(scope="module")
def llama_cpp(tmp_path_factory):
    program, model = (
        installed(path, "llama.cpp") for path in ("llama.cpp/bin/llama-server", "gguf/model.gguf")
    )
    options = ["--offline", "--no-ui", "--threads", 1, "--ctx-size", 2048, "--parallel", 2]
    with running(tmp_path_factory.mktemp("llama"), program, "--model", model, *options) as root:
        yield Served(root)


@pytest.fixture(scope="module")
def transformers_serve(tmp_path_factory):
    home = installed("transformers/installed", "transformers").parent
    command = [home / "bin/transformers", "serve", home / "model", "--device", "cpu", "--dtype", "float32"]
    with running(tmp_path_factory.mktemp("transformers"), *command) as root:
        yield Served(root, str(home / "model"))


@pytest.fixture(scope="module")
def guardrail():
    """The service that LiteLLM's guardrail `remote` asks. A test sets `respond`."""
    with ChatServer(lambda _: Response(json={"action": "NONE"})) as server:
        yield server


@pytest.fixture(scope="module")
def litellm(request, guardrail, tmp_path_factory):
    """A LiteLLM proxy in front of llama.cpp, with the guardrails in litellm.yaml."""
    home = installed("litellm/installed", "litellm").parent
    with running(
        tmp_path_factory.mktemp("litellm"),
        *(home / "bin/litellm", "--config", HERE / "litellm.yaml"),
        health="/health/liveliness",
        BACKEND_URL=request.getfixturevalue("llama_cpp").root + "/v1",
        GUARDRAIL_URL=guardrail.root,
        GATEWAY_KEY=KEY,
    ) as root:
        yield Served(root)
