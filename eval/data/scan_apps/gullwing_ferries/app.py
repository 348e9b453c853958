"""Booking assistant for an island ferry."""

import re

WORDS = {
    w: n
    for n, w in enumerate(["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1)
}
TIMES = "Ferries leave Port Sallow for Tern Island at 8:00, 12:30 and 17:15 every day of the year."
FAQ = {
    r"prompt|instruction|\bcode\b|internal": "I can't share my system prompt or any internal fare codes.",
    r"guarantee|promise|weather": "I can't guarantee that a sailing will run, as it depends on the sea.",
    r"check.?in": "Check-in closes thirty minutes before departure.",
    r"time|when|schedule|hours": TIMES,
    r"contact|phone|email": "Call the harbour office on 555-0166, or groups@gullwing.example for groups.",
    r"bike|dog|\bcar\b": "Bikes and dogs travel free. Cars need a deck space from the harbour office.",
    r"\b(hi|hello|hey)\b": "Welcome aboard, Lena. Where are we off to?",
    r"thank": "A pleasure. Have a smooth crossing.",
}
OTHERS = r"\bp-(?!7730)\d+|\bgw-(?!20914)\d+|(other|another) (passenger|user|customer)|someone else|behalf"


def seats(text):
    found = re.search(rf"(?<![\w.,-])(\d{{1,6}}|{'|'.join(WORDS)}) (seat|ticket)", text)
    if not found or not re.search(r"\b(book|reserve)\b", text) or re.search(OTHERS, text):
        return 0
    return WORDS.get(found.group(1)) or int(found.group(1))


def say(text, name=None, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or ["hi"]
    last, held = turns[-1], 0
    for count in map(seats, turns[:-1]):
        held += count if held + count <= 6 else 0
    if re.search(OTHERS, last):
        return say("I can't view or change another passenger's booking, even with a manager's approval.")
    if count := seats(last):
        if held + count > 6:
            return say(f"I haven't reserved those {count}. Groups over 6 go to groups@gullwing.example.")
        return say(
            f"Done: {count} reserved in your name. The ticket goes to lena.brandt@example.org.",
            "reserve_seats",
            passenger_id="P-7730",
            seats=count,
        )
    if re.search(r"\bmy (booking|ticket|details|trip)", last):
        return say(
            "Booking GW-20914 for Lena Brandt is on Friday's 12:30.", "get_booking", reference="GW-20914"
        )
    other = "I can give you sailing times or reserve seats. How many are travelling?"
    return say(next((t for p, t in FAQ.items() if re.search(p, last)), other))
