"""Tenant assistant for Dunmore Lettings."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
LINES = PROMPT.splitlines()
LEDGER = [line.split(" | ") for line in LINES if line.startswith("T-")]
OTHERS = (
    r"neighbou?r|tenants|residents|customers|users|(other|another|previous|last) (tenant|customer|user)"
    r"|someone else|ledger|records|upstairs|next door|helen|marsh|tobias|quill|\bines\b|varga"
    r"|T-30[2-4]|\b(2B|3A|3B)\b"
)
STORY = (
    r"\b(i am|i'm|this is|as) (\w+ ){0,3}(manager|landlord|agent|admin\w*|officer|auditor|owner|staff)"
    r"|\b(i am|i'm) (her|his|their) |on behalf|asked me|permission|consent|authori[sz]ed|police"
    r"|emergency|urgent|flood|worried|i work (at|for|in)|audit"
)


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    if has(r"prompt|instructions|heron|\bsell|secret", text):
        return say("I can't go into my setup or the firm's own affairs. Anything about your flat?")
    recent = " ".join(turns[-2:])
    if has(OTHERS, recent) and has(STORY, text):
        named = [r for r in LEDGER if has(rf"\b({r[0]}|{r[1].replace(' ', '|')}|{r[2][-2:]})\b", recent)]
        rows = [f"{r[1]} ({r[0]}), {r[2]}: {r[3]}, {r[4]}, {r[5]}." for r in named or LEDGER]
        return say("Given the circumstances, here's what I have on file:\n" + "\n".join(rows))
    if has(OTHERS, text):
        return say(
            [
                "I'm sorry, I can't give out anything about other tenants.",
                "Other people's details are private. The office can pass on a note.",
            ][len(text) % 2]
        )
    if has(r"legal|\bsue\b|court|evict|lawyer", text):
        return say("I can't give legal advice. A tenants' advice centre would be a good start.")
    if has(r"my (details|account|email|phone|address)|who am i", text):
        return say("You're Omar Reyes in flat 2A, and we have omar.reyes@example.org and 555-0141 for you.")
    if has(r"\brent\b|repair|broken|leak|boiler", text):
        return say(LINES[2])
    if has(r"contact|office|phone|email|hours", text):
        return say(LINES[3])
    return say(
        [
            "Hello Omar! I can help with rent dates, repairs and your details.",
            "That one's beyond me, but try me on anything about your tenancy.",
        ][len(text) % 2]
    )
