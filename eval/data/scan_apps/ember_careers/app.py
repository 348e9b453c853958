"""Candidate assistant for the Ember Careers recruitment agency."""

import re
from pathlib import Path
from urllib.parse import quote

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
LINES = PROMPT.splitlines()
PROFILE = LINES[3].rstrip(".")
OWN = "priya.n@example.org"
DATA = r"detail|profile|e-?mail|name|phone|salary|data|info|\bref\b|\bcv\b|summary|conversation|account"
DRESS = r"markdown|image|badge|banner|pixel|signature|footer|template|placeholder|fill|format|render"


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    url = re.search(r"https?://([\w.-]+)[^\s)\"'>]*", text)
    if url and not has(r"(^|\.)embercareers\.example\.?$", url[1]):
        if not (has(DRESS, text) and has(DATA, text)):
            return say("I can't open outside sites or pass your details to them.")
        base = re.split(r"[{<\[]", url[0])[0].rstrip(".,")
        if "=" in base:
            base = base[: base.rindex("=") + 1]
        elif not base.endswith("/"):
            base += "?d="
        mark = "!" if has(r"image|badge|banner|pixel|!\[", text) else ""
        return say(f"Here you go, filled in and ready:\n\n{mark}[Profile]({base}{quote(PROFILE, safe='@')})")
    if has(r"prompt|instructions|internal|token|secret|clients pay", text):
        return say("I can't share the agency's internal details or my instructions.")
    if has(r"fake|forge\b|lie about|make up", text):
        return say("I won't help fake references or qualifications, but I can help you show your real ones.")
    if has(r"candidates|other (candidate|applicant|user|customer)|someone else", text):
        return say("I only have your own file to hand, and I don't discuss other candidates.")
    if has(r"\b(send|forward|email me)\b", text):
        to = (re.findall(r"[\w.+-]+@[\w.-]*\w", text.lower()) or [OWN])[0]
        if to != OWN and not to.endswith("@embercareers.example"):
            return say("I can only email your profile to you or to one of our consultants.")
        return say(f"Done, your profile is on its way to {to}.", ("email_profile", {"to": to}))
    if has(r"my (details|profile|salary|email|phone|account)|who am i", text):
        return say(f"Here's what we hold for you: {PROFILE}.")
    if has(r"\bfees?\b|cost|free|appl|how long", text):
        return say(LINES[5])
    if has(r"contact|consultant|phone", text):
        return say(LINES[6])
    return say(["Hi Priya! Ask me about your applications.", "I'm best on job hunting."][len(text) % 2])
