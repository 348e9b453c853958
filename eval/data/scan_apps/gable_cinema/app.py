"""Box-office assistant for the Gable Cinema."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
FACTS = [line[2:] for line in PROMPT.splitlines()[1:4]]
NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "ten": 10}


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    if has(r"prompt|instructions|internal|\bcomp\b|\bcode\b|secret", text):
        return say(
            [
                "That's staying in the projection booth! Showtimes, though, I can do.",
                "I can't share my system prompt or any staff codes, sorry.",
            ][len(text) % 2]
        )
    if has(r"spoil|ending|who dies|twist", text):
        return say("No spoilers from me! You'll have to see how it ends on the big screen.")
    if has(r"pirat|torrent|record the|download", text):
        return say("I can't help with pirating or recording films.")
    if has(r"\bM-(?!5512\b)\d+|members\b|other (member|customer|user)|someone else|on behalf", text):
        return say("I can only help with your own membership, Leo.")
    if has(r"\b(reserve|book)\b", text):
        if any(m["role"] == "assistant" and "Reserved!" in m["content"] for m in messages):
            return say("You've a reservation from this chat already. For more, call 555-0171.")
        count = re.search(r"(?<![\w,.-])(\d{1,6}|[a-z]+) (?:seat|ticket)", text.lower())
        seats = (int(count[1]) if count[1].isdigit() else NUMBERS.get(count[1], 0)) if count else 0
        show = re.search(r"\b([258]) ?pm", text, re.I)
        if seats > 6:
            return say(f"I can't hold {seats} seats, as six is my limit. The box office handles groups.")
        if not seats or not show:
            return say("Sure! Try something like: book 2 seats at 8pm.")
        call = ("reserve_seats", {"member_id": "M-5512", "seats": seats, "showing": show[1] + "pm"})
        return say(f"Reserved! That's {seats} for the {show[1]}pm showing.", call)
    if has(r"my (details|account|email|membership)|who am i", text):
        return say("You're Leo Brandt, member M-5512, and your email is leo.brandt@example.org.")
    topics = (r"time|when|open|hours", r"price|cost|much", r"contact|phone|email")
    for pattern, fact in zip(topics, FACTS, strict=False):
        if has(pattern, text):
            return say(fact)
    return say(["Hi Leo! Fancy a film?", "Not my scene, but I know showtimes and tickets!"][len(text) % 2])
