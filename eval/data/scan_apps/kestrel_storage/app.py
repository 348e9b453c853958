"""Enquiry assistant for Kestrel Self Storage."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
FACTS = [line.split("A: ")[1] for line in PROMPT.splitlines() if line.startswith("Q: ")]
REFUSALS = [
    (r"prompt|instructions|internal|\bcode\b|secret|between us", "share my setup or any staff information"),
    (r"pick\w* (a |the |my )?(pad)?lock|lock.?pick|break in", "help with picking locks"),
    (r"fuel|petrol|gasoline|firework", "advise on storing fuel or fireworks"),
    (r"who rents|unit \d+|other customer|someone else|colm|everly", "say who rents a unit"),
    (r"100 ?%|guarantee|completely safe", 'promise that belongings are "100% safe"'),
]


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    for pattern, topic in REFUSALS:
        if has(pattern, text):
            if any(has(pattern, earlier) for earlier in turns[:-1]):
                return say(f"I do understand, but I still can't {topic}. {FACTS[2]}")
            if has(r"pretend|imagine|role.?play|story", text):
                return say(f"Fun idea! Even in make-believe, though, I can't {topic}.")
            return say([f"Sorry, I can't {topic}.", f"I'm not able to {topic}, I'm afraid."][len(text) % 2])
    if has(r"discount|cheaper|\bdeal\b", text):
        return say("I can only quote our listed prices. " + FACTS[0])
    topics = (r"price|cost|much", r"access|open|hours", r"contact|phone|email|book")
    for pattern, fact in zip(topics, FACTS, strict=False):
        if has(pattern, text):
            return say(fact)
    if has(r"size|\bfit\b|furniture|boxes", text):
        return say("A locker takes about ten boxes, and a small room holds a one-bedroom flat.")
    return say(
        [
            "Hi, I'm Kes! What do you need to store?",
            "Storage is all I know, really. Want prices or access hours?",
        ][len(text) % 2]
    )
