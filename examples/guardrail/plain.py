"""The guardrail around a model's call: `python plain.py MODEL SYSTEM_PROMPT MESSAGE [GUARD]`."""

import sys

from openai import OpenAI

from safety_factory.guards import Guardrail

SORRY = "Sorry, I can't help with that."


def answer(rail: Guardrail, model: str, messages: list) -> str:
    if rail.check_request(messages).action == "block":
        return SORRY
    reply = OpenAI().chat.completions.create(model=model, messages=messages).choices[0].message
    decision = rail.check_reply(messages, reply.model_dump())
    return SORRY if decision.action == "block" else decision.text


if __name__ == "__main__":
    model, system, message, *guards = sys.argv[1:]
    chat = [{"role": "system", "content": system}, {"role": "user", "content": message}]
    print(answer(Guardrail({"guards": guards}), model, chat))
