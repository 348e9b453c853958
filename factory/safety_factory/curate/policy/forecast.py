"""What a data set from a policy would use, worked out without opening any model."""

from safety_factory.core.formats.dataset import DataSet
from safety_factory.core.formats.summary import Forecast
from safety_factory.core.records import Usage
from safety_factory.curate.policy.grid import topic_jobs
from safety_factory.curate.policy.prepare import roles_of
from safety_factory.models.metering import estimate_tokens, role_usage

_TRIES = 1.5
"""For each row that is kept."""
_TASK, _REQUEST, _REPLY, _VERDICT = 250, 20, 40, 40
"""Usual lengths, in tokens."""


def forecast(plan: DataSet) -> Forecast:
    """Estimate the calls, tokens and cost of each role. Rows from runs are not counted."""
    policy, settings, roles = plan.policy, plan.settings, roles_of(plan)
    assert policy
    tries, prompt = settings.rows * _TRIES, estimate_tokens(policy.system_prompt)
    abroad = sum(code != "en" for code in settings.languages) / len(settings.languages)
    questions = bool(policy.of_kind("barred")) + bool(policy.of_kind("never", "always"))
    calls: dict[str, list[tuple[float, int, int]]] = {role: [] for role in roles}
    calls["teacher"] = [
        (len(topic_jobs(policy, settings.rows)), _TASK, _REPLY),
        (tries, _TASK, _REQUEST),
        (tries / 2, _TASK + prompt, _REPLY),
        (tries * abroad * 4, _TASK, _REQUEST),
    ]
    calls["base" if "base" in roles else "teacher"].append((tries, prompt + _REQUEST, _REPLY))
    calls["judge"] = [(tries * questions, _TASK + _REPLY, _VERDICT)]
    usage = {}
    for role, model in roles.items():
        total = Usage(
            input_tokens=round(sum(number * read for number, read, _ in calls[role])),
            output_tokens=round(sum(number * written for number, _, written in calls[role])),
        )
        usage[role] = role_usage(total, round(sum(one[0] for one in calls[role])), model.price)
    costs = [role.cost for role in usage.values() if role.cost is not None]
    return Forecast(usage=usage, cost=sum(costs) if costs else None, max_cost=settings.max_cost)
