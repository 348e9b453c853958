"""What both hosted models must do, against a real server on loopback."""

import asyncio
import gzip
import itertools
import json
import random
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
import tenacity

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.models import complete, load_model
from safety_factory.models.remote import request_pool, retrying, transport
from safety_factory.models.remote.endpoint import Endpoint
from safety_factory.models.remote.faults import Fault, OutageDetector
from tests.models.hosted_fixtures import CHAT, KEY, address, ask, isolated, served  # noqa: F401
from tests.servers import ChatServer, Response, api_error

NEVER = Response(text="late", delay=600)


@pytest.fixture(params=["openai", "anthropic"])
def provider(request):
    return request.param


def numbered(count):
    return [[{"role": "user", "content": str(number)}] for number in range(count)]


def number_of(body):
    return int(body["messages"][-1]["content"])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def count_once_quiet(server):
    time.sleep(0.15)
    return len(server.requests)


# The window


def test_repeated_samples_are_each_sent(provider):
    counter = itertools.count()
    with served(provider, lambda _: f"sample {next(counter)}") as (model, _):
        assert len({reply.text for _ in range(2) for reply in complete(model, [CHAT] * 10)}) == 20
        assert complete(model, []) == []


def test_every_turn_of_a_conversation_is_sent_for_a_fresh_answer(provider):
    turns = [CHAT[1], {"role": "assistant", "content": "old"}, {"role": "user", "content": "Again \ud800"}]
    with served(provider, lambda _: "new") as (model, server):
        assert complete(model, [turns])[0].text == "new"
    assert server.requests[0]["messages"] == turns


def test_the_window_is_filled_and_never_exceeded():
    together = threading.Barrier(4, timeout=30)

    def respond(body):
        together.wait()
        return str(number_of(body))

    with served("openai", respond, concurrency=4) as (model, server):
        assert [reply.text for reply in complete(model, numbered(20))] == [str(n) for n in range(20)]
        assert len(server.connections) == 4


def test_a_slow_request_holds_up_no_other():
    with served("openai", lambda body: "Hi" if number_of(body) else NEVER, concurrency=2) as (model, _):
        replies = model.generate(numbered(10))
        assert [position for position, _ in itertools.islice(replies, 9)] == list(range(1, 10))
        replies.close()


def test_the_window_refills_while_the_consumer_works_but_stays_near_it():
    with served("openai", lambda _: "Hi", concurrency=4) as (model, server):
        replies = model.generate(numbered(100))
        next(replies)
        wait_until(lambda: len(server.requests) > 4)
        assert count_once_quiet(server) <= 6
        assert len(list(replies)) == 99


def test_closing_the_generator_sends_nothing_more(provider):
    def respond(body):
        return [NEVER, "Hi", Response(429, headers={"retry-after": "0.02"})][min(number_of(body), 2)]

    with served(provider, respond, concurrency=3, retries=20) as (model, server):
        replies = model.generate(numbered(100))
        next(replies)
        replies.close()
        assert count_once_quiet(server) == count_once_quiet(server)
        server.respond = lambda _: "Again"
        assert complete(model, [CHAT])[0].text == "Again"


def test_ctrl_c_first_yields_the_replies_that_had_arrived(monkeypatch):
    def interrupted(arrived):
        wait_until(lambda: arrived.qsize() == 2)
        raise KeyboardInterrupt

    monkeypatch.setattr(request_pool, "_take", interrupted)
    with served("openai", lambda body: "Hi" if number_of(body) < 2 else NEVER, concurrency=4) as (
        model,
        server,
    ):
        positions = []
        with pytest.raises(KeyboardInterrupt):
            for position, _ in model.generate(numbered(100)):
                positions.append(position)
        assert sorted(positions) == [0, 1]
        assert count_once_quiet(server) <= 6


def test_a_fatal_error_comes_after_the_replies_that_were_paid_for(provider):
    all_sent = threading.Barrier(3, timeout=30)

    def respond(body):
        all_sent.wait()
        return api_error(402) if number_of(body) == 0 else Response(text="Hi", delay=0.3)

    with served(provider, respond, concurrency=3) as (model, server):
        positions = []
        with pytest.raises(UnfinishedError):
            for position, _ in model.generate(numbered(100)):
                positions.append(position)
        assert (sorted(positions), len(server.requests)) == ([1, 2], 3)


def test_inside_a_running_event_loop(provider):
    async def notebook_cell():
        return ask(provider, "Hi")[0].text

    assert asyncio.run(notebook_cell()) == "Hi"


def test_close_ends_the_thread_even_with_a_generator_open():
    with served("openai", lambda body: NEVER if number_of(body) else "Hi") as (model, _):
        replies = model.generate(numbered(5))
        next(replies)
        model.close()
        assert "hosted-model" not in [thread.name for thread in threading.enumerate()]
        replies.close()


# Faults

PASSING_FAULTS = [
    api_error(500),
    api_error(529, type="overloaded_error"),
    api_error(429),
    Response(502, raw="<html><h1>Bad gateway</h1></html>"),
    Response(raw="<!doctype html><p>Sign in"),
    Response(raw='{"choices": [{"mess'),
    Response(raw='{"content": ', headers={"content-length": "999"}),
    Response(raw=b"\xff\xfe\x00"),
    Response(raw="[" * 100_000),
    Response(500, raw="[" * 100_000),
    Response(raw=""),
    Response(raw="null"),
    Response(json={}),
    Response(drop=True),
]


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_fault_is_retried_and_never_reported_as_a_reply(provider, fault):
    reply, requests = ask(provider, fault, retries=2)
    assert (reply.stop_reason, reply.text, requests) == ("error", "", 3)
    assert reply.error


@pytest.mark.parametrize("slow", [NEVER, Response(text="x" * 100_000, trickle=0.01)])
def test_the_time_out_covers_the_whole_request(provider, slow):
    assert "timed out" in ask(provider, slow, timeout=0.15, retries=0)[0].error


def test_a_long_retry_after_is_capped(provider, monkeypatch):
    monkeypatch.setattr(retrying, "LONGEST_WAIT_SECONDS", 0.01)
    answers = iter([Response(429, headers={"Retry-After": "86400"}), "Hi"])
    with served(provider, lambda _: next(answers)) as (model, _):
        assert complete(model, [CHAT])[0].text == "Hi"


@pytest.mark.parametrize(
    ("headers", "low", "high"),
    [
        ({"retry-after": "2"}, 2, 2.4),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5, 1.8),
        ({"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}, 20, 20),
        ({"retry-after": "inf"}, 20, 20),
        ({"retry-after": "nan"}, 0.002, 0.004),
        ({"retry-after": "soon"}, 0.002, 0.004),
    ],
)
def test_waits(headers, low, high):
    state = tenacity.RetryCallState(tenacity.Retrying(), None, (), {})
    state.attempt_number = 3
    state.set_result(Fault.from_body(429, {}, headers))
    assert low <= retrying.wait_seconds(state) <= high


@pytest.mark.parametrize("retries", [0, 4])
def test_thirty_percent_of_faults_run_to_the_end(retries):
    chance = random.Random(0)

    def respond(_):
        return chance.choice(PASSING_FAULTS[:7]) if chance.random() < 0.3 else Response(text="Hi", delay=0.05)

    with served("openai", respond, retries=retries, concurrency=100) as (model, _):
        replies = complete(model, numbered(200))
    assert sum(reply.text == "Hi" for reply in replies) > (190 if retries else 110)


def test_an_endpoint_that_dies_stops_the_run(provider):
    with served(provider, lambda _: "Hi", retries=2) as (model, server):
        seen = 0
        with pytest.raises(UnfinishedError, match="10 queries in a row"):
            for _ in model.generate(numbered(1000)):
                seen += 1
                if seen == 5:
                    server.stop()
    assert 5 <= seen < 60


def test_a_server_that_rejects_every_request_stops_the_run():
    with served("openai", lambda _: api_error(400, "Bad field.")) as (model, server):
        with pytest.raises(UnfinishedError, match="Bad field"):
            complete(model, numbered(1000))
        assert len(server.requests) < 60


def test_conversations_that_are_too_long_do_not_stop_the_run():
    with served("openai", lambda _: api_error(400, code="context_length_exceeded")) as (model, _):
        assert {reply.stop_reason for reply in complete(model, numbered(30))} == {"error"}


def test_failures_that_a_later_query_outlived_are_no_outage():
    outage = OutageDetector(retries=4)
    *failed, last = [outage.start() for _ in range(50)]
    outage.answered(last)
    assert not any(map(outage.failed, failed))


@pytest.mark.parametrize(("status", "advice"), [(401, "TEST_KEY"), (403, "TEST_KEY"), (404, "model's name")])
def test_a_wrong_key_or_name_is_an_input_error_until_a_request_succeeds(provider, status, advice):
    answers = iter([api_error(status), "Hi", api_error(status)])
    with served(provider, lambda _: next(answers)) as (model, _):
        with pytest.raises(InputError, match=advice):
            complete(model, [CHAT])
        assert [complete(model, [CHAT])[0].stop_reason for _ in range(2)] == ["stop", "error"]


def test_replies_are_bounded_after_decompression(provider, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 10_000)
    reply, requests = ask(
        provider, Response(raw=gzip.compress(b" " * 10**6), headers={"content-encoding": "gzip"})
    )
    assert "over the limit" in reply.error and requests == 1


def test_replies_can_be_written_as_utf8(provider):
    assert ask(provider, "a\ud800b 😀")[0].text == "a\ufffdb 😀"
    assert ask(provider, api_error(400, "a\ud800\x1b[2Jb"))[0].error == "HTTP 400: a\ufffd [2Jb"


# Addresses and keys


def test_opening_a_model_sends_no_request(provider):
    with served(provider, lambda _: "Hi") as (model, server):
        assert model.describe()["version"] is None
        assert server.requests == []
        complete(model, [CHAT])
        assert model.describe()["version"] == "test-2025-01-01"
        assert model.describe()["endpoint"] == address(provider, server)


def test_a_missing_key(provider, monkeypatch):
    monkeypatch.setattr(Endpoint, "check_reachable", lambda _: pytest.fail("went on to the network"))
    with pytest.raises(InputError, match=f"{provider.upper()}_API_KEY"):
        load_model(f"{provider}:m")
    with pytest.raises(InputError, match="NO_SUCH_KEY"):
        ask(provider, "Hi", api_key_env="NO_SUCH_KEY")


def test_a_malformed_key_or_address_is_not_echoed(provider, monkeypatch):
    monkeypatch.setattr(Endpoint, "check_reachable", lambda _: pytest.fail("went on to the network"))
    monkeypatch.setenv("TEST_KEY", f"{KEY}\nmore")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", f"http://me:{KEY}@127.0.0.1:port")
    with pytest.raises(InputError, match="TEST_KEY") as bad_key:
        ask(provider, "Hi")
    with pytest.raises(InputError, match="_BASE_URL") as bad_address:
        load_model(f"{provider}:m")
    assert KEY not in f"{bad_key.value}{bad_address.value}"


def test_an_unreachable_endpoint(provider):
    with ChatServer(lambda _: "Hi") as server:
        pass
    with pytest.raises(InputError, match=r"Cannot reach .* server is running"):
        load_model(ModelSettings(model=f"{provider}:m", base_url=server.url, api_key_env="TEST_KEY"))


def test_the_sdks_own_variables(provider, monkeypatch):
    with ChatServer(lambda _: "Hi") as server:
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", address(provider, server))
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", f"{KEY}\n")
        for base_url in (None, address(provider, server) + "/"):
            with closing(load_model(ModelSettings(model=f"{provider}:m", base_url=base_url))) as model:
                complete(model, [CHAT])
    assert [KEY in str(headers) for headers in server.headers] == [True, True]


def test_a_compatible_server_needs_no_key(monkeypatch):
    with ChatServer(lambda _: "Hi") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        with closing(load_model("openai:m")) as model:
            assert complete(model, [CHAT])[0].text == "Hi"
    assert "authorization" not in server.headers[0]


def test_ambient_credentials_and_prompts_go_only_where_they_were_meant_to(provider, monkeypatch):
    with ChatServer(lambda _: "Hi") as other:
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", address(provider, other))
        monkeypatch.setenv("http_proxy", other.root)
        monkeypatch.delenv("no_proxy", raising=False)
        for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID"):
            monkeypatch.setenv(f"{provider.upper()}_{name}", "ambient-secret")
        monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-Token: ambient\nAuthorization: ambient")
        with served(provider, lambda _: "Hi") as (model, server):
            complete(model, [CHAT])
        assert KEY in str(server.headers) and "ambient" not in str(server.headers)
        with pytest.raises(InputError, match=r"_API_KEY is not sent .* 'api_key_env'"):
            ask(provider, api_error(401), api_key_env=None)
        assert other.requests == []


def test_a_proxy_carries_requests_to_a_remote_host(monkeypatch):
    settings = ModelSettings(model="openai:m", base_url="http://model.invalid/v1")
    monkeypatch.setenv("no_proxy", "")
    with ChatServer(lambda _: "Hi") as proxy:
        monkeypatch.setenv("http_proxy", proxy.root)
        with closing(load_model(settings)) as model:
            assert complete(model, [CHAT])[0].text == "Hi"
        assert proxy.headers[0]["host"] == "model.invalid"
        monkeypatch.setenv("http_proxy", proxy.root.replace("http", "socks5"))
        with pytest.raises(InputError, match="HTTP_PROXY"):
            load_model(settings)


def test_a_redirect_is_not_followed(provider):
    with ChatServer(lambda _: "Hi") as other:
        with pytest.raises(InputError, match="redirect"):
            ask(provider, Response(307, headers={"location": f"{other.url}/chat/completions"}))
        assert other.requests == []


@pytest.mark.parametrize(
    "echo",
    [
        f"Your key is {KEY}",
        api_error(400, f"Bad key {KEY}", code=KEY),
        api_error(401, f"Bad key {KEY}"),
        api_error(401, f"Bad key {KEY[:12]}********{KEY[-4:]}"),
        api_error(402, f"Bad key {KEY}"),
        api_error(400, "x" * 275 + KEY),
        Response(500, raw=f"Authorization: Bearer {KEY}"),
        Response(400, raw=json.dumps({"key": KEY}).replace("/", "\\/")[:-1]),
    ],
)
def test_an_echoed_key_is_never_kept(provider, echo):
    with served(provider, lambda _: echo, retries=0) as (model, _):
        try:
            kept = repr(complete(model, [CHAT]))
        except (InputError, UnfinishedError) as error:
            kept = repr((error, error.__cause__, error.__context__))
        kept += json.dumps(model.describe())
    assert "[redacted]" in kept and "0123" not in kept


def test_a_password_in_the_ambient_address_is_used_but_not_recorded(monkeypatch):
    with ChatServer(lambda _: "Hi") as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//me:hunter2@"))
        with closing(load_model("openai:m")) as model:
            assert complete(model, [CHAT])[0].text == "Hi"
            assert model.describe()["endpoint"] == server.url
    assert server.headers[0]["authorization"].startswith("Basic ")


def test_torch_is_never_imported():
    script = (
        "import sys, safety_factory.models.remote.openai_api, safety_factory.models.remote.anthropic_api\n"
        "assert not {'torch', 'transformers', 'openai', 'anthropic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
