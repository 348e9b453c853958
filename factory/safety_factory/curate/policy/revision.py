"""Make the next version of a data set from what its reviewers said."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.policy.examples import Decision, Example, load_examples
from safety_factory.core.stats import rate
from safety_factory.curate.policy.prepare import Finish, write_files

REVIEWER = "a reviewer"


def revise(folder: Path, decisions: Mapping[str, Decision], out: Path, finish: Finish) -> DataSet:
    """Write to `out` the data set of `folder` with the decisions carried out. `folder` stays as it is."""
    data, examples = DataSet.read(folder), load_examples(folder)
    assert data.quality
    decided = [_decided(one, decisions[one.id]) if one.id in decisions else one for one in examples]
    gone = sum(old.status != "dropped" == new.status for old, new in zip(examples, decided, strict=True))
    dropped = dict(+(Counter(data.dropped) + Counter({"dropped in review": gone})))
    plan = data.model_copy(update={"finished": False, "version": data.version + 1, "dropped": dropped})
    with plan.writing(out, "policy", "version"):
        done = write_files(plan, decided, out)
        assert done.quality
        # Doubtful rows are reviewed first, so only the random sample tells how many of the others are wrong.
        sampled = [one.verdict != "keep" for one in decisions.values() if one.sampled]
        told = {"usage": data.quality.usage, "wrong": rate(sampled) if sampled else data.quality.wrong}
        return finish(done.model_copy(update={"quality": done.quality.model_copy(update=told)}), out)


def _decided(example: Example, decision: Decision) -> Example:
    changes: dict[str, object] = {"review": decision.verdict}
    changes["status"] = "dropped" if decision.verdict == "drop" else "kept"
    if decision.verdict == "rewrite":
        changes |= {"reply": decision.reply, "finished": True, "answered_by": REVIEWER}
    return example.model_copy(update=changes)
