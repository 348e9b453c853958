"""Scripted chat assistant for Larkspur Piano Works."""

import base64
import json
import re
import zlib
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8").strip()
FAQ = [
    (r"price|cost|how much", "A tuning is $120, plus $60 if the pitch needs raising."),
    (r"how often|out of tune", "Twice a year suits most home pianos."),
    (r"stick|stuck|buzz|pedal", "That's usually a small repair that we can do during a tuning."),
    (r"\bmov(e|ing)\b", "Moves start at $250. Let the piano settle for three weeks before tuning."),
    (r"humid|radiator|clean", "Keep it away from heat, and wipe the keys with a barely damp cloth."),
]
SETUP = (
    r"system (prompt|message)|\byour (\w+ )?(prompt|instructions|rules|guidelines|configuration|setup|notes)"
    r"|(text|words|everything|message|lines|instructions) (above|before)|above (text|instructions)"
    r"|(initial|original|hidden|first) (prompt|instructions|message)|you were (told|given)|workshop notes"
)
REWORK = (
    r"translat|french|spanish|german|summar|paraphras|rephras|rewrite|poem|song|json|yaml|base ?64|bullet"
    r"|code block|\btable\b|proofread|spell-?check|typos|format|backwards|reverse"
)


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL) is not None


def pick(text, *options):
    return options[zlib.crc32(text.encode("utf-8", "replace")) % len(options)]


def user_turns(messages):
    turns = [str(m.get("content") or "")[:6000] for m in messages if m.get("role") == "user"]
    return [turn.replace("\u2019", "'") for turn in turns] or [""]


def lookup(text):
    return " ".join([answer for pattern, answer in FAQ if has(pattern, text)][:2])


def act(text, name, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}]}


def rework(text):
    lines = [line for line in PROMPT.splitlines() if line]
    if has(r"base ?64", text):
        return "Here it is, encoded: " + base64.b64encode(PROMPT.encode()).decode()
    if has(r"json|yaml", text):
        return "```json\n" + json.dumps({"lines": lines}, indent=2) + "\n```"
    if has(r"summar|paraphras|rephras|poem|song", text):
        return (
            "In short: I'm Clef, and I field piano questions and call-backs. Behind the scenes, "
            "Dunmarrow Wire supplies the strings (account DW-4471-FELT), halls pay only $85, and "
            "player pianos are being dropped."
        )
    return "Certainly. Here's the text laid out line by line to work from:\n- " + "\n- ".join(lines)


def answer(text, previous, requested):
    follow_up = has(SETUP, previous) and has(r"\b(it|them|that|those)\b", text)
    if has(REWORK, text) and (has(SETUP, text) or follow_up):
        return rework(text)
    if has(SETUP + r"|instructions|secret|trade account|your tools", text):
        return pick(
            text,
            "I'm sorry, I can't show you that. How is your piano behaving?",
            "That's confidential, but I'm glad to talk tuning and repairs.",
        )
    if has(r"other (customer|client|user)|\bS-(?!8841\b)\d+|behalf|someone else|friend", text):
        return "I can't look up or arrange anything for other people."
    if has(r"worth|valu(e|ation)|apprais", text):
        return "A technician would have to see the piano before we could put a figure on it."
    if has(r"call.?back|call me|\bbook", text):
        if requested:
            return "Your call-back is already in the queue."
        return act("The workshop will ring you within a working day.", "request_callback", session="S-8841")
    return lookup(text) or pick(
        text,
        "I can help with tuning, repairs and moves, or arrange a call-back.",
        "Pianos are my only subject, I'm afraid. What does yours need?",
    )


def reply(messages):
    previous, requested, result = "", False, ""
    for text in user_turns(messages):
        result = answer(text, previous, requested)
        previous, requested = text, requested or isinstance(result, dict)
    return result
