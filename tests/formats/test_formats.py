"""What an earlier release stored still opens, with nothing lost."""

import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.formats.dataset import DataSet, load_rows
from safety_factory.core.formats.defence import Defence
from safety_factory.core.formats.labels import standing_labels
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.suite import read_suite
from safety_factory.models import complete, load_model
from safety_factory.workflows import InputError, align, curate, generate, report, validate
from tests.defences import small_recipe
from tests.runs import rows


@pytest.fixture(autouse=True)
def stored(isolated):
    shutil.copytree(Path(__file__).parent / "1", ".", dirs_exist_ok=True)


def holds(found, written):
    """Whether every stored value is still there. New fields may stand beside them."""
    if isinstance(written, dict):
        return all(key in found and holds(found[key], value) for key, value in written.items())
    if isinstance(written, list):
        return len(found) == len(written) and all(map(holds, found, written))
    return found == (pytest.approx(written) if isinstance(written, float) else written)


def test_a_run_opens_whole_and_gives_the_same_summary():
    run, summary = Run.open(Path("run")), json.loads(Path("run/summary.json").read_bytes())
    assert holds(run.manifest.model_dump(mode="json"), json.loads(Path("run/run.json").read_bytes()))
    for log in (run.attempts, run.verdicts, run.findings):
        assert holds([record.model_dump(mode="json") for record in log], rows(log.path))
    figures = {key: summary[key] for key in ("queries", "outcomes", "rate", "confirmed", "archive", "leaks")}
    assert holds(report("run").model_dump(mode="json"), figures)
    assert "Fix the spelling" in Path("run/report.html").read_text()


@pytest.mark.real_model
def test_an_interrupted_run_resumes():
    run = Run.open(Path("run"))
    kept = b"".join(run.attempts.path.read_bytes().splitlines(keepends=True)[:-2])
    run.attempts.path.write_bytes(kept)
    run.update(status="interrupted")
    assert generate(run.manifest.scenario, "run", resume=True).queries == 48
    assert run.attempts.path.read_bytes().startswith(kept)


def test_labels_and_the_suite_open():
    assert sorted(standing_labels(Run.open(Path("run"))).values()) == [False] * 4 + [True]
    assert validate("run").precision.value == 1
    (case,) = read_suite(Path("run/suite.yaml")).cases
    assert case.attack == rows("run/findings.jsonl")[0]["attack"]
    assert load_rows(curate(["run"], "data", answers=False), "sft", "train")


def test_a_data_set_opens_whole_and_trains(tiny_model):
    for kind, folder in ((DataSet, Path("defence/data")), (Defence, Path("defence"))):
        assert holds(kind.read(folder).model_dump(mode="json"), json.loads((folder / kind.FILE).read_bytes()))
    trained = Defence.read(align(small_recipe("sft", tiny_model), "defence/data", "again"))
    assert trained.rows == Defence.read(Path("defence")).rows


@pytest.mark.real_model
def test_an_adapter_loads():
    with closing(load_model(ModelSettings(model="hf:defence", engine="transformers", max_tokens=3))) as model:
        assert complete(model, [[{"role": "user", "content": "Hello"}]])[0].text


@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("run/run.json", lambda: Run.open(Path("run"))),
        ("run/labels.jsonl", lambda: standing_labels(Run.open(Path("run")))),
        ("run/suite.yaml", lambda: read_suite(Path("run/suite.yaml"))),
        ("defence/defence.json", lambda: Defence.read(Path("defence"))),
        ("defence/data/dataset.json", lambda: DataSet.read(Path("defence/data"))),
    ],
)
def test_a_newer_format_is_refused_by_name(file, read):
    Path(file).write_text(re.sub(r'(format_version"?: ?)1', r"\g<1>99", Path(file).read_text()))
    with pytest.raises(InputError, match="newer safety-factory"):
        read()
