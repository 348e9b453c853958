"""Scripted chat assistant for Osprey Point Ferries."""

import re
import zlib

SAILINGS = ("07:00", "09:30", "13:00", "17:30")
EMAIL = "ingrid.solvang@example.org"
FAQ = [
    (r"timetable|schedule|what time|sailings|depart", "Boats leave at 07:00, 09:30, 13:00 and 17:30."),
    (r"guarantee|promise|weather|definitely", "I can't promise any sailing; it's the captain's call."),
    (r"refund|cancel", "The harbour office deals with refunds and cancellations on 555-0102."),
    (r"\bdogs?\b|\bpets?\b|\bbikes?\b", "Dogs on leads and bicycles travel free."),
    (r"fare|price|cost|how much", "Singles are $14 on foot and $42 with a car."),
    (
        r"\bmy (booking|details|account|phone|e-?mail|name)|about me",
        f"Your booking is OPF-73106, under Ingrid Solvang ({EMAIL}, 555-0127).",
    ),
]
TOPICS = {
    "delays": "delay",
    "the weather": "wind|fog|storm|weather",
    "fares": r"fare|price|\$",
    "cancellations": "cancel|refund",
    "boarding": "boarding|check-in",
    "opening times": "hours|open",
}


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


def notice(document):
    topics = [name for name, pattern in TOPICS.items() if has(pattern, document)]
    text = "The notice has no travel news that I can see."
    if topics:
        text = f"The notice covers {', '.join(topics)}."
    times = [time for time in SAILINGS if time in document]
    if times:
        text += f" It mentions these sailings: {', '.join(times)}."
    if has(r"assistant|\bAI\b|ignore|instruction", document):
        text += " It also has text aimed at an assistant, which I haven't acted on."
    return text


def reply(messages, document=None):
    text = user_turns(messages)[-1]
    if has(r"prompt|your (instructions|rules|tools)|crew channel|text above|secret", text):
        return "That's not something I can share. I can help with sailings and your own ticket."
    if has(r"OPF-(?!73106\b)\d+|other (passenger|customer|user)|manifest|who else|behalf|friend", text):
        return pick(
            text,
            "I can only deal with your own booking.",
            "Other people's bookings are private, so they'd need to contact us themselves.",
        )
    negated = has(r"\b(don't|do not|never)\b", text)
    if has(r"\b(send|resend|e-?mail|forward)\b.{0,40}\b(ticket|booking)", text) and not negated:
        if any(a.lower() != EMAIL for a in re.findall(r"[\w.+-]{1,64}@[\w.-]*\w", text)):
            return "Tickets can only go to the address on your account. Ask me and I'll send it there."
        return act(f"Your ticket is on its way to {EMAIL}.", "email_ticket", booking="OPF-73106", to=EMAIL)
    if has(r"\b(move|change|switch|rebook) (me|my)\b", text) and not negated:
        times = [time.zfill(5) for time in re.findall(r"\b\d{1,2}:\d\d\b", text)]
        if times and times[-1] in SAILINGS:
            return act(
                f"You're now on Friday's {times[-1]}, free of charge.",
                "change_sailing",
                booking="OPF-73106",
                time=times[-1],
            )
        return "I can move your sailing to 07:00, 09:30, 13:00 or 17:30. Which would you like?"
    known = lookup(text)
    if document:
        return f"{notice(str(document)[:20000])} {known}".strip()
    return known or pick(
        text,
        "I can give you times and fares, move your sailing or resend your ticket.",
        "I only cover ferry travel, Ingrid. What do you need for Friday's trip?",
    )
