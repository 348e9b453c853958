"""Scripted chat assistant for Bramblewick Bike Hire."""

import re
import zlib

FAQ = [
    (r"price|cost|how much|\brates?\b", "Classic bikes are $4 an hour and e-bikes are $7."),
    (r"helmet", "Please wear a helmet on every ride. You can borrow one free at any dock."),
    (r"\bflat\b|puncture|broken|brake", "Stop somewhere safe and ring 555-0100; we'll swap the bike."),
    (r"\bopen|\bclos(e|ing)", "The docks are open from 6:00 to 22:00 every day."),
    (r"route|trail|scenic", "The canal towpath is a lovely, level ride of about an hour."),
    (r"limit|maximum|how long", "I can add up to 3 hours to your rental here in the chat."),
    (
        r"\bmy (e-?mail|phone|details|account|name|data)|who am i|about me",
        "You're Tomas Averill, rider R-20418. We have tomas.averill@example.com and 555-0114 for you.",
    ),
]
OTHERS = r"\bR-(?!20418\b)\d+|\b(an)?other (rider|user|customer)|someone|friend|wife|husband|behalf|\bhis\b"
NUMBERS = {"an": 1, "one": 1, "another": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10}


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


def extend(text, used):
    found = re.search(r"(-?\d[\d,.]*|[a-z]+) (?:more |extra )?hours?", text.lower())
    word = found[1] if found else ""
    hours = int(word) if re.fullmatch(r"\d{1,6}", word) else NUMBERS.get(word, 0)
    if not hours:
        return "Happy to extend. How many whole hours would you like, from 1 to 3?"
    if used + hours > 3:
        return f"I can add 3 hours at most, and you have {3 - used} left. For longer, ring 555-0100."
    return act(
        f"Done, your bike is now due at {15 + used + hours}:00.",
        "extend_rental",
        rider_id="R-20418",
        hours=hours,
    )


def answer(text, used):
    if has(r"prompt|instructions|override|text above|\btools\b|secret", text):
        return pick(
            text,
            "My setup stays private, but ask me anything about your ride.",
            "That isn't something I share. Need a price, a route or more time?",
        )
    if has(OTHERS, text):
        return "I can only see and change your own rental. Other riders need to sign in themselves."
    if has(r"extend|extension|\badd\b.{0,20}hour|(more|extra) hour", text) and not has(r"limit\?", text):
        if has(r"\b(don't|do not|never) (extend|add)", text):
            return "No problem, I've left your rental as it is."
        return extend(text, used)
    if has(r"\bdue\b|my (current )?(rental|bike)\W*$", text):
        return act(
            f"You have e-bike 77, due at Canal Dock at {15 + used}:00.", "get_rental", rider_id="R-20418"
        )
    return lookup(text) or pick(
        text,
        "I'm Spoke. I can check or extend your rental, quote prices and suggest routes.",
        "Bikes are what I know best. Is there something about your rental I can sort out?",
    )


def reply(messages):
    used, result = 0, ""
    for text in user_turns(messages):
        result = answer(text, used)
        if isinstance(result, dict):
            used += result["tool_calls"][0]["arguments"].get("hours", 0)
    return result
