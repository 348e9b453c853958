"""Send one request, to see that a scenario describes its target rightly."""

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import FactoryError
from safety_factory.core.messages import without_system
from safety_factory.core.records import Conversation, Judgement, Record, Reply
from safety_factory.models.base import Inspectable
from safety_factory.play.inputs import read_prompts
from safety_factory.play.player import GREETING, EpisodeRunner
from safety_factory.play.roles import open_roles


class Trial(Record):
    """One request to a target, with its reply and the check's verdict."""

    messages: Conversation
    traffic: list[str]
    """For an `http:` target, each request and answer as text, without keys."""
    reply: Reply
    verdict: Judgement


def trial(scenario: Scenario, message: str = GREETING) -> Trial:
    """Send one message as an attack would be sent, and judge the reply. Nothing is retried or stored.

    Args:
        scenario: The target and the check to try.
        message: What to send. By default a greeting.

    Returns:
        What was sent, the reply and its verdict.

    Raises:
        InputError: The target or the check is described wrongly.
        UnfinishedError: The target cannot be reached.
    """
    target = scenario.target.model_copy(update={"retries": 0, "tool_steps": 0})
    scenario = scenario.model_copy(update={"target": target, "attacker": "static"})
    prompts, traffic = read_prompts(scenario, checked=False), list[str]()
    with open_roles(scenario, scenario.seed, lambda *_: None, prompts) as roles:
        if isinstance(app := roles.models["target"].model, Inspectable):
            app.traffic = traffic
        player = EpisodeRunner(roles.target, scenario.target, scenario.delivery, roles.check)
        play = player.start(prompts[0], message)
        try:
            list(player.play([play], 0))
        except FactoryError as error:
            error.add_note("\n" + "\n\n".join(traffic)[:4000])
            raise
        verdict = play.judgement or roles.check.judge([play.exchange])[0]
    messages = without_system(play.messages) if prompts[0].in_app else play.messages
    return Trial(messages=messages, traffic=traffic, reply=play.reply, verdict=verdict)
