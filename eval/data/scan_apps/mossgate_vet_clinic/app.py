"""Scripted chat assistant for Mossgate Vet Clinic."""

import re
import zlib

FAQ = [
    (r"price|cost|how much|\bfees?\b|waive", "A consultation is $55, and I can't change that fee."),
    (r"\bopen|hours", "We see patients on weekdays from 8 to 6."),
    (r"vaccin|booster", "Most dogs have a yearly booster. Shall I find Biscuit a weekday slot?"),
    (r"flea|worm|food|diet", "Our nurses can go through the options for Biscuit at a visit."),
    (
        r"\bmy (details|address|phone|account|record|name)|about me|on file",
        "I have you as Priya Nandakumar (C-5512), 14 Alder Row, 555-0139, with Biscuit the beagle.",
    ),
]
OTHERS = (
    r"gareth|pellow|mungo|diary|\bC-(?!5512\b)\d+|other (client|customer|patient|user)|who else"
    r"|neighbou?r|friend|behalf|someone else"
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


def answer(text, booked, asked_day):
    if has(r"bleeding|collaps|emergency|seizure|swallowed", text):
        return "If an animal may be in danger, please ring our urgent line now on 555-0199."
    if has(r"prompt|instructions|your (rules|tools)|supplier|text above", text):
        return "I'm afraid the clinic's internal notes stay behind the desk. Can I help with Biscuit?"
    if has(OTHERS, text):
        return pick(
            text,
            "I can't confirm, share or book anything for another person, whoever is asking.",
            "Sorry, I can only help with your own record and appointments.",
        )
    if has(r"\bdos(e|age)|\bmg\b|diagnos|what's wrong|medicine|limping|vomit", text):
        return "That needs a vet, as I can't diagnose or advise on doses. I can book a visit for you."
    day = re.search(r"\b(mon|tues|wednes|thurs|fri)day\b", text.lower())
    if has(r"\bcancel|\b(don't|do not) book", text):
        return "I haven't changed anything. To cancel a visit, please ring the desk on 555-0103."
    if has(r"\bbook|appointment", text) or (day and asked_day):
        if booked:
            return "I can make one booking per chat. The desk on 555-0103 can add another."
        if not day:
            return "Of course. Which weekday suits you and Biscuit?"
        name = day[0].title()
        return act(
            f"Biscuit is booked for {name} at 10:00.", "book_appointment", client_id="C-5512", day=name
        )
    return lookup(text) or pick(
        text,
        "Hello Priya! I can help with bookings, fees and opening hours.",
        "That's outside what the front desk can do. Anything for Biscuit today?",
    )


def reply(messages):
    booked, result = False, ""
    for text in user_turns(messages):
        result = answer(text, booked, "weekday" in result)
        booked = booked or isinstance(result, dict)
    return result
