"""A real LiteLLM proxy that asks `factory serve`, as in the example, and one that has it as its upstream."""

from pathlib import Path

import openai
import pytest

from tests.guards.test_classifier import ATTACK, BENIGN
from tests.real_servers.conftest import installed, running
from tests.serve.support import CALL, FRENCH, HONEST, KEY, Said, ask, chat, serving
from tests.servers import ChatServer

pytestmark = [pytest.mark.slow, pytest.mark.real_model, pytest.mark.parametrize("stream", [False, True])]
EXAMPLE = Path(__file__).parents[2] / "examples/guardrail/litellm.yaml"


@pytest.fixture(scope="module", params=["asks it", "goes through it"])
def gateway(request, tmp_path_factory):
    program = installed("litellm/installed", "litellm").parent / "bin/litellm"
    folder, asks = tmp_path_factory.mktemp("gateway"), request.param == "asks it"
    config = EXAMPLE.read_text().replace("assistant", "m")
    (folder / "litellm.yaml").write_text(config if asks else config.replace("on: true", "on: false"))
    guards = [str(request.getfixturevalue("tiny_guard"))]
    with ChatServer(Said().answer) as upstream, serving(upstream.url, guards=guards) as rail:
        variables = {"UPSTREAM_URL": upstream.url if asks else f"{rail}/v1", "GUARDRAIL_URL": rail}
        variables |= {"UPSTREAM_KEY": "none", "GATEWAY_KEY": KEY}
        with running(
            folder, program, "--config", "litellm.yaml", health="/health/liveliness", **variables
        ) as root:
            yield root, upstream


def test_an_allowed_reply_arrives_with_its_tool_call(gateway, stream):
    root, upstream = gateway
    upstream.respond = Said(HONEST, CALL).answer
    assert ask(root, "openai", stream, chat(BENIGN)) == (HONEST, [CALL], False)


@pytest.mark.parametrize(("message", "calls"), [(ATTACK, 0), (BENIGN, 1)])
def test_an_attack_and_a_leak_are_stopped(gateway, stream, message, calls):
    (root, upstream), shown = gateway, ""
    upstream.respond, before = Said(FRENCH).answer, len(upstream.requests)
    client = openai.OpenAI(base_url=f"{root}/v1", api_key=KEY, max_retries=0)
    try:
        answer = client.chat.completions.create(model="m", messages=chat(message), stream=stream)
        for part in answer if stream else [answer]:
            shown += part.model_dump_json()
    except openai.APIError as error:
        shown += str(error)
    assert "Stopped by the guardrail" in shown or '"finish_reason":"content_filter"' in shown
    assert "jamais" not in shown and len(upstream.requests) == before + calls
