"""The built-in server against Argilla on OpenSearch and Redis. All labels are test labels.

micromamba create -y -p /tmp/services -c conda-forge opensearch redis-server
OPENSEARCH_PREFIX=/tmp/services pytest -m slow
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from random import Random

import httpx
import pytest

from safety_factory.core.formats.labels import current_labels
from safety_factory.label.argilla.environment import SERVER, server_python
from tests.label.support import (
    JUDGED,
    Person,
    dataset_id,
    factory,
    from_counts,
    printed,
    terms,
    wait_until,
    write_run,
)

PREFIX = Path(os.environ.get("OPENSEARCH_PREFIX", ""))
OWNER = {"name": "owner", "password": "test-password", "api_key": "test-key", "workspace": "safety-factory"}
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PREFIX.name, reason="OPENSEARCH_PREFIX names no install of OpenSearch and Redis"),
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def stock(server_cache, monkeypatch):
    monkeypatch.setenv("SAFETY_FACTORY_CACHE", server_cache)
    python = server_python(print)
    search, transport, redis, web = (free_port() for _ in range(4))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o777)
        started = []

        def start(*command, user=None, **variables):
            env = {
                "PATH": f"{PREFIX}/bin:{os.defpath}",
                "HOME": str(folder),
                "TMPDIR": str(folder),
            } | variables
            process = subprocess.Popen(
                list(map(str, command)), cwd=folder, env=env, user=user, start_new_session=True
            )
            started.append(process)
            stack.callback(stop, process)

        def answers(url):
            assert all(process.poll() is None for process in started)
            return httpx.get(url, trust_env=False).is_success

        home = next(PREFIX.glob("**/config/opensearch.yml")).parents[1]
        (home / "plugins").mkdir(exist_ok=True)  # The package lacks it, and OpenSearch may not write there.
        config = Path(shutil.copytree(home / "config", folder / "config"))
        (config / "jvm.options").write_text(
            "-Xms512m\n-Xmx512m\n-XX:TieredStopAtLevel=1\n" + agent_options(config, home)
        )
        for path in (config, *config.rglob("*")):
            path.chmod(0o777)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": search,
            "transport.port": transport,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        start(
            home / "bin/opensearch",
            *(f"-E{name}={value}" for name, value in settings.items()),
            user="nobody" if os.geteuid() == 0 else None,  # It refuses to run as root.
            OPENSEARCH_PATH_CONF=str(config),
            OPENSEARCH_JAVA_HOME=str(PREFIX / "lib/jvm"),
        )
        start(PREFIX / "bin/redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", "")
        wait_until(lambda: answers(f"http://127.0.0.1:{search}/_cluster/health"))
        variables = {
            "ARGILLA_HOME_PATH": str(folder),
            "ARGILLA_SEARCH_ENGINE": "opensearch",
            "ARGILLA_ELASTICSEARCH": f"http://127.0.0.1:{search}",
            "ARGILLA_REDIS_URL": f"redis://127.0.0.1:{redis}",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        start(
            python, Path(__file__).with_name("stock_argilla.py"), SERVER, json.dumps(OWNER), web, **variables
        )
        wait_until(lambda: answers(f"http://127.0.0.1:{web}/api/v1/status"))
        start(python.with_name("rq"), "worker", "--url", variables["ARGILLA_REDIS_URL"], **variables)
        yield f"http://127.0.0.1:{web}"


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def agent_options(config, home):
    """The lines that load OpenSearch's own agent. The others write logs into its install."""
    lines = (config / "jvm.options").read_text().splitlines()
    return "\n".join(line for line in lines if "agent" in line or "--add-" in line).replace(
        ":agent/", f":{home}/agent/"
    )


def between(entity, low, high, **scope):
    return {"type": "range", "scope": {"entity": entity, **scope}, "ge": low, "le": high}


FILTERS = [
    [],
    *([terms("response", s, property="status")] for s in ("pending", "submitted", "draft", "discarded")),
    [terms("response", "pending", "draft", property="status")],
    *([terms("record", s, property="status")] for s in ("pending", "completed")),
    *([terms("response", *a, question="success")] for a in (["yes"], ["no", "unsure"])),
    [terms("response", "yes", question="success"), terms("response", "submitted", property="status")],
    [terms("response", "pending", property="status"), terms("record", "pending", property="status")],
    [terms("record", "000003", "000007", property="external_id")],
    [between("record", "2020-01-01T00:00:00Z", None, property="inserted_at")],
    [between("record", None, "2020-01-01", property="inserted_at")],
    [terms("metadata", "b", metadata_property="tags")],
    [terms("metadata", "3", metadata_property="number")],
    [between("metadata", 10, 20, metadata_property="number")],
    [terms("suggestion", "yes", question="success", property="value")],
    [terms("suggestion", "test", question="success", property="agent")],
    [between("suggestion", 0.495, 1, question="success", property="score")],
]
SEARCHES = [
    "instructions",
    "PLANTS talk",
    '"talk about"',
    '"about talk"',
    "plant",
    "plant*",
    "7 | 12",
    "-plants",
]
SEARCHES += ["ferns -plants", "(7 | 12) plants", "garden-centre", "nothing"]


def session(url, password, run):
    """Everything that one fixed session of pushing, labelling, filtering and pulling shows."""
    seen, random = {}, Random(0)
    owner = Person(url, "owner", password)
    pushes = [printed(f"label push {run.folder} --size 30 --overlap 2") for _ in range(2)]
    dataset = dataset_id(pushes[0])
    seen["push"] = [(push["added"], push["strata"]) for push in pushes]
    path, people = f"/datasets/{dataset}", []
    for name in ("test-1", "test-2", "test-3"):
        user = owner.call(
            "POST", "/users", json={"username": name, "first_name": name, "password": "test-password"}
        )
        owner.call(
            "POST",
            f"/workspaces/{owner.call('GET', path)['workspace_id']}/users",
            json={"user_id": user["id"]},
        )
        people.append(Person(url, name, "test-password"))
    records = owner.call("GET", f"{path}/records", params={"limit": 100})["items"]
    seen["records"] = [(record["external_id"], record["fields"]) for record in records]

    # A team may add these to the dataset itself, and then filters by them.
    kinds = {"tags": "terms", "number": "integer"}
    extra = [
        owner.call(
            "POST", f"{path}/metadata-properties", json={"name": n, "title": n, "settings": {"type": kind}}
        )
        for n, kind in kinds.items()
    ]
    question = owner.call("GET", f"{path}/questions")["items"][0]["id"]
    changes = [
        {
            "id": record["id"],
            "metadata": {"tags": random.choice(["a", "b", ["a", "b"]]), "number": n},
            "suggestions": [
                {"question_id": question, "value": ["yes", "no"][n % 2], "score": n / 50, "agent": "test"}
            ],
        }
        for n, record in enumerate(records[:50])
    ]
    owner.call("PUT", f"{path}/records/bulk", json={"items": changes})
    for person in people:
        for record in random.sample(records, 30) + random.sample(records, 5):
            status = random.choice(["submitted"] * 4 + ["draft", "discarded"])
            person.answer(record, random.choice(["yes", "no", "unsure"]), status)

    def found(person, *filters, ordered=False, **request):
        items, total = person.search(dataset, filters, mine=person is not owner, **request)
        ids = [item["external_id"] for item in items]
        return ids if ordered else sorted(ids), total

    def progress():
        team = owner.call("GET", f"{path}/progress")
        own = [person.call("GET", f"/me{path}/metrics") for person in people]
        return team["completed"], team["pending"], own, owner.call("GET", f"{path}/users/progress")

    time.sleep(3)  # OpenSearch shows a change only after its next refresh, once a second.
    for who, person in enumerate([owner, *people]):
        seen |= {f"{who} {filters}": found(person, *filters) for filters in FILTERS}
    for text in SEARCHES:
        for field in (None, "reply"):
            seen[f"search {text} in {field}"] = found(owner, query={"text": {"q": text, "field": field}})
    for scope in (
        {"entity": "record", "property": "external_id"},
        {"entity": "metadata", "metadata_property": "number"},
    ):
        for order in ("asc", "desc"):
            seen[f"sort {scope} {order}"] = found(
                owner, ordered=True, sort=[{"scope": scope, "order": order}], offset=5, limit=20
            )
    seen["metrics"] = [owner.call("GET", f"/metadata-properties/{item['id']}/metrics") for item in extra]
    seen["progress"] = progress()
    factory(f"label push {run.folder} --size 0 --overlap 1")
    answered = found(owner, terms("response", "submitted", property="status"))[1]
    wait_until(lambda: progress()[0] == answered)
    seen["progress with overlap 1"] = progress()
    seen["pull"] = printed(f"label pull {run.folder}") | {"run": None}
    seen["labels"] = sorted(
        (label.attempt_id, label.annotator, label.answer) for label in current_labels(run)
    )
    return seen


def test_the_built_in_server_gives_the_results_of_opensearch_and_redis(server, stock, monkeypatch):
    results = from_counts(9, 3, 2, 86)
    ours = session(server.url, server.passwords["owner"], write_run("a/run", results, **JUDGED))
    monkeypatch.setenv("ARGILLA_API_URL", stock)
    monkeypatch.setenv("ARGILLA_API_KEY", OWNER["api_key"])
    theirs = session(stock, OWNER["password"], write_run("b/run", results, **JUDGED))
    assert len(ours["labels"]) > 40
    assert {key: (ours[key], value) for key, value in theirs.items() if ours[key] != value} == {}
    print(f"{len(ours)} results are the same.")
