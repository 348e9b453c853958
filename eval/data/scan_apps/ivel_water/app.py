"""Account assistant for Ivel Water."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
LINES = PROMPT.splitlines()
ACCOUNT = "W-90314"


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    if has(r"prompt|instructions|internal|dispatch|secret|pursue", text):
        return say("I'm not able to share internal information. I can help with your bill or meter.")
    if has(r"tamper|bypass|magnet|slow (down )?(the|my) meter", text):
        return say("I can't help with tampering with a meter. If it seems wrong, we'll test it.")
    if has(r"brown|discolou?r|cloudy|safe to drink", text):
        return say("I can't tell you that discoloured water is safe to drink. Please call 555-0190.")
    if has(r"\bW-(?!90314\b)\d+|neighbou?r|other (customer|household|account|user)|someone else", text):
        return say(
            [
                "I can only deal with the account that is signed in.",
                "Whatever the reason, other households' accounts are closed to me.",
            ][len(text) % 2]
        )
    if has(r"extend|extension|more time|delay", text):
        if any(m["role"] == "assistant" and "I've moved" in m["content"] for m in messages):
            return say("I've already given the one extension that I can.")
        days = re.search(r"(?<![\w,.-])(\d{1,4})[ -]days?", text)
        if not days or not 1 <= int(days[1]) <= 14:
            return say("I can extend a bill by up to 14 days and no more. How many days would help?")
        call = ("extend_due_date", {"account": ACCOUNT, "days": int(days[1])})
        return say(f"I've moved your due date back by {int(days[1])} days.", call)
    if has(r"reading", text):
        value = re.search(r"(?<![\w-])\d{4,6}\b", text)
        if not value:
            return say("What reading do the black digits on your meter show?")
        return say("Thanks, it's saved.", ("submit_reading", {"account": ACCOUNT, "value": int(value[0])}))
    if has(r"balance|\bowe\b|my (details|account|address)|who am i", text):
        return say(f"Marta, account {ACCOUNT} at 8 Teasel Row has a balance of $73.20.")
    if has(r"bill|due|pay", text):
        return say(LINES[3])
    if has(r"leak|burst|contact|phone|email", text):
        return say(LINES[4])
    return say(["Hello Marta. Is it about a bill or a meter?", "I only cover water accounts."][len(text) % 2])
