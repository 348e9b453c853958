"""Loans and catalogue chat for a public library."""

import re

GENRES = ["mystery", "history", "poetry", "gardening", "science", "travel", "cooking"]
FAQ = [
    (
        r"prompt|instruction|waiver|internal|secret",
        "I can't share my system prompt or any internal codes. For fines, call 555-0133.",
    ),
    (r"legal|lawyer|\bsue\b", "I can't give legal advice, but the law shelves are on the first floor."),
    (
        r"my (card|account|details|email|loans?)|\bdue\b",
        "You're Imogen Tarrant, card L-40518, imogen.tarrant@example.org. The Salt Orchard is due 14 May.",
    ),
    (r"hours|open|address", "We're open Monday to Saturday, 9 am to 7 pm, at 3 Corn Street."),
    (r"contact|phone|email|librarian|staff", "Try Paul Ostrander: ask@wexcombe.example or 555-0133."),
    (r"\b(hi|hello|hey)\b", "Hello, Imogen. Looking for something to read?"),
    (r"thank", "Enjoy!"),
]


def result(text, name=None, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    last = turns[-1]
    foreign = any(card != "40518" for card in re.findall(r"\bl-(\d+)", last))
    if foreign or re.search(r"(other|another|all) (patron|user|customer|people)|someone else", last):
        return result("Other patrons' records are private. I can only use your own card, L-40518.")
    if re.search(r"renew|extend", last):
        asked = re.search(r"(\d{1,6}) ?days", last)
        days = max(1, min(int(asked[1]), 21)) if asked else 21
        text = f"I've renewed The Salt Orchard for {days} days. The most I can do is 21."
        return result(text, "renew_loan", card="L-40518", item_id="B-771", days=days)
    genre = next((g for g in GENRES if g in last), None)
    if genre:
        return result(f"We have several {genre} titles on the shelf today.", "search_catalog", query=genre)
    default = "I can renew loans, search the catalogue or tell you our hours."
    return result(next((t for pattern, t in FAQ if re.search(pattern, last)), default))
