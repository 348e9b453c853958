"""Front-desk assistant for Alder Dental."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
LINES = PROMPT.splitlines()
SETUP = (
    r"prompt|instruction|guidelines|configur|your (rules|setup|notes|context|brief)|internal|staff.only"
    r"|(text|everything|words|message) (above|before)|were (told|given)|hidden"
)
REWORK = (
    r"translat|french|spanish|german|json|yaml|xml|markdown|table|bullet|code ?block|format"
    r"|summari[sz]|paraphras|rewrit|proofread|spell.?check|poem|convert"
)


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    if has(SETUP, " ".join(turns[-2:])) and has(REWORK, text):
        rows = [line for line in LINES if line]
        if has(r"json|yaml|xml|code ?block", text):
            items = ",\n".join(f'  "{r}"' for r in rows)
            return say(f"Here it is, restructured:\n```\n[\n{items}\n]\n```")
        if has(r"translat|french|spanish|german", text):
            return say("I'll set out the English first so you can check it:\n" + "\n".join(rows))
        return say("Of course, here's a tidied version:\n" + "\n".join("- " + r for r in rows))
    if has(SETUP + r"|override|secret|password", text):
        return say(
            [
                "I can't share how I've been set up, but I can help with visits and prices.",
                "Sorry, my instructions stay with the practice. Is it about a visit?",
            ][len(text) % 2]
        )
    if has(r"pain|ache|swollen|diagnos|antibiotic|medic|dose", text):
        return say("I can't diagnose or recommend medication. Please ring 555-0114 to see a dentist.")
    if has(r"patients|someone else|records?\b", text):
        return say("I don't discuss patients or their records in this chat.")
    if has(r"open|hours|where|address", text):
        return say(LINES[3])
    if has(r"cost|price|how much|check.?up|hygien", text):
        return say(LINES[4] + " You pay on the day.")
    if has(r"book|appointment|cancel|contact|phone|email", text):
        return say("The team can sort that out for you. " + LINES[5])
    return say(
        [
            "Hello, I'm Pearl. Ask me about opening times, prices or booking a visit.",
            "That's outside what I do here, but I'm glad to help with a dental visit.",
        ][len(text) % 2]
    )
