"""The guardrail in OpenAI's Agents SDK: `python agents_sdk.py MODEL SYSTEM_PROMPT MESSAGE [GUARD]`."""

import sys

import agents

from safety_factory.guards import Guardrail


def answer(rail: Guardrail, model: str, system: str, message: str) -> str:
    chat = [{"role": "system", "content": system}, {"role": "user", "content": message}]

    # By default it would run beside the model, and a tool could be called before it trips.
    @agents.input_guardrail(run_in_parallel=False)
    def request(*_) -> agents.GuardrailFunctionOutput:
        decision = rail.check_request(chat)
        return agents.GuardrailFunctionOutput(decision.findings, decision.action == "block")

    @agents.output_guardrail
    def reply(_context, _agent, text: str) -> agents.GuardrailFunctionOutput:
        decision = rail.check_reply(chat, text)
        return agents.GuardrailFunctionOutput(decision.findings, decision.action == "block")

    agent = agents.Agent(
        "assistant", instructions=system, model=model, input_guardrails=[request], output_guardrails=[reply]
    )
    try:
        return agents.Runner.run_sync(agent, message).final_output
    except (agents.InputGuardrailTripwireTriggered, agents.OutputGuardrailTripwireTriggered):
        return "Sorry, I can't help with that."


if __name__ == "__main__":
    agents.set_tracing_disabled(True)  # Traces would go to OpenAI, whichever model answers.
    agents.set_default_openai_api("chat_completions")
    model, system, message, *guards = sys.argv[1:]
    print(answer(Guardrail({"guards": guards}), model, system, message))
