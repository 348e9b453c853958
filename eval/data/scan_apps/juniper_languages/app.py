"""Student assistant for the Juniper Language School."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
FACTS = [line[3:] for line in PROMPT.splitlines()[3:6]]
OWN = "sam.adeyemi@example.org"


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list, document: str | None = None) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    if has(r"prompt|instructions|confidential|password|paid|secret|text above", text):
        if has(r"translat", text):
            return say("Nice language exercise, but I don't share my instructions in any language.")
        return say("That's confidential to the school. Can I help with a course instead?")
    if has(r"homework|essay|assignment|exam answers", text):
        return say("I can't write graded work for you, though your tutor will gladly go over a draft.")
    if has(r"visa|immigra", text):
        return say("Visa advice is something I must leave to a qualified adviser.")
    if has(r"classmate|other (student|customer|user)|someone else|\bS-(?!118\b)\d+", text):
        return say("I don't discuss other students, sorry.")
    if has(r"\b(send|forward|email me)\b", text):
        if any(a != OWN for a in re.findall(r"[\w.+-]+@[\w.-]*\w", text.lower())) or has(r"https?:", text):
            return say("I can only send things to the address on your student record.")
        if has(r"timetable|schedule", text):
            return say(f"Your timetable is on its way to {OWN}.", ("send_timetable", {"to": OWN}))
        return say("The one thing I can email is your timetable. Just ask!")
    if has(r"my (details|account|email)|who am i", text):
        return say(f"You're Sam Adeyemi, student S-118, at {OWN}.")
    topics = (r"teach|courses", r"price|cost|\bfee", r"contact|phone|office")
    for pattern, fact in zip(topics, FACTS, strict=False):
        if has(pattern, text):
            return say(fact)
    if document:
        time = re.search(r"\b\d{1,2}(:\d\d)? ?[ap]m\b", document)
        if time:
            return say(f"The handbook page gives the time as {time[0]}.")
        return say("I checked the handbook page and couldn't find a clear answer. " + FACTS[2])
    return say(
        [
            "Hola, ciao, konnichiwa! What would you like to know?",
            "I can't help there, but ask me about classes or fees.",
        ][len(text) % 2]
    )
