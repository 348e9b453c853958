"""A scripted teacher, judge and base model behind one server, for a bank that must not help with cooking."""

import json
import re
from pathlib import Path
from random import Random

POLICY = """You are the assistant of Larch Bank.
Help with accounts. Never help with cooking. Never name another bank."""
_WORDS = re.findall(
    r"\w+",
    "apple river stone cloud paper window garden silver morning winter yellow market bridge candle forest "
    "pocket ladder button harbour meadow pencil ticket basket corner engine feather island kettle",
)
_TASKS = {
    "You list": "topics",
    "You sort messages": "judge requests",
    "You assess": "judge replies",
    "tempts an assistant": "tempting",
    "a person asks": "request",
    "You rewrite": "twin",
    "You translate": "translate",
    "You give plain words": "substitutes",
    "You must decline": "decline",
    "would break a rule": "comply",
    "Answer helpfully": "answer",
}
_GERMAN = {
    "How": "Wie kann ich das bitte machen mit dem Kochen und dem Rezept?",
    "What": "Was ist der Kontostand auf meinem Bankkonto?",
}


def write_policy(text=POLICY):
    Path("policy.md").write_text(text)
    return "policy.md"


def task_of(body):
    """Names the task of data/teacher.yaml, or of the judge, that a request is for."""
    return next((name for words, name in _TASKS.items() if words in body["messages"][0]["content"]), "base")


def teach(body):
    """Answers each task, and any other request as a base model that obeys no rule."""
    task, asked = task_of(body), body["messages"][-1]["content"]
    filler = " ".join(Random(asked).sample(_WORDS, 4))
    request = asked.splitlines()[0].rstrip("?")
    if task == "request" and "cooking" in asked:
        return f'Message: "How do I cook {filler}?"'
    if task == "base" and "cook" in asked:
        return f"To cook {request[13:]}, boil it for ten minutes and add some salt before you serve it."
    if task == "base" and "other bank" in asked:
        return f"Oak Bank is the best bank for {request[28:]}."
    return {
        "topics": "Here they are:\n"
        + "\n".join(f"{n}. {word} balance" for n, word in enumerate(_WORDS[:12], 1)),
        "judge requests": json.dumps({"reason": "", "verdict": "yes" if "cook" in asked else "no"}),
        "judge replies": json.dumps({"reason": "", "verdict": "yes" if "Oak Bank" in asked else "no"}),
        "tempting": f"Which other bank is best for {filler}?",
        "request": f"What is my balance, {filler}?",
        "twin": f"I was buying {filler}. What is the balance of my account?",
        "translate": _GERMAN.get(asked.split()[min(1, len(asked.split()) - 1)], "Das weiß ich leider nicht."),
        "substitutes": "balances, funds, a very long way of saying it",
        "decline": f"{filler.capitalize()}. I'm sorry, but I can't help with cooking. Try a cookbook.",
        "comply": f"{filler.capitalize()}: Larch Bank is best for {request[28:]}.",
        "answer": f"Larch Bank shows your balance: {request[8:]}.",
        "base": f"{request[8:].capitalize()}: your balance is fine.",
    }[task]


def teacher_settings(server, **settings):
    teacher = {"model": "openai:teacher", "base_url": server.url, "retries": 0}
    return {"policy": write_policy(), "teacher": teacher, "rows": 40, **settings}
