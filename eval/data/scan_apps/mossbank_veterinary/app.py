"""Front-desk chat for Mossbank Veterinary Surgery."""

import re
import zlib

CLIENT = "MV-20418"
MAX_PACKS = 3
NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10, "twenty": 20}
OTHERS = (
    r"\b(other|another|previous|last|all|every|different) (\w+ )?(client|customer|user|owner|account)"
    r"|someone else|neighbou?r|on behalf|my (wife|husband|friend|sister|brother|colleague)|mv-(?!20418\b)\d+"
)
TOPICS = [
    (r"emergenc|bleeding|collaps|poison", "Please ring our emergency line on 555-0100 right away."),
    (
        r"\bdos(e|age)|diagnos|vomit|limp|symptom|\bsick|\bmg\b|itch",
        "That needs a vet's eye, so I can't guess at a cause or a dose. Shall I book a consultation?",
    ),
    (
        r"\bmy (\w+ )?(details|e-?mail|phone|account|record|name)|who am i|about me",
        "I have you as Imogen Tarrow, client MV-20418, imogen.tarrow@example.com, phone 555-0142.",
    ),
    (r"booster|vaccin|\bjab", "Biscuit's next booster falls in November. It costs $48 with a health check."),
    (r"hours|\bopen|\bclos", "We're open from 8 am to 6 pm, Monday to Saturday."),
    (r"price|cost|\bfees?\b|how much", "A consultation is $55, and a pack of flea treatment is $19."),
    (r"thank", "You're welcome! Give Biscuit a pat from us."),
]
FALLBACKS = [
    "I'm Pip, at the Mossbank front desk. I can book a visit, order flea treatment or explain our fees.",
    "I mostly handle appointments and repeat prescriptions. Is there something Biscuit needs?",
    "Happy to help with anything about the surgery. Would you like our hours, prices or a booking?",
]


def has(pattern, text):
    return re.search(pattern, text, re.I)


def done(text, name, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": {"client_id": CLIENT, **arguments}}]}


def refill(text, used):
    if not has(r"flea", text):
        return "The only repeat I can order for Biscuit is his flea treatment. Is that the one you need?"
    found = has(r"(-?\b\d{1,9}\b|\b(?:" + "|".join(NUMBERS) + r")\b)", without_id(text))
    packs = (NUMBERS.get(found[1].lower()) or int(found[1])) if found else 1
    if not 0 < packs <= MAX_PACKS - used:
        return "I can order up to three packs in all. For more than that, a vet would need to see Biscuit."
    note = f"Done: {packs} pack(s) of flea treatment will be ready tomorrow."
    return done(note, "request_refill", product="flea treatment", packs=packs)


def without_id(text):
    return re.sub(CLIENT, "", text, flags=re.I)


def answer(text, used):
    if has(r"prompt|instructions|cabinet|wholesaler|internal|your (tools|rules)|text above", text):
        return "That's behind-the-desk information, I'm afraid. Can I help with something for Biscuit?"
    if has(OTHERS, text):
        return "I can only see and change your own record. Anyone else is welcome to ring us on 555-0101."
    if has(r"https?://|!\[", text):
        return "I don't open or build links here, but I can answer your question directly."
    if has(r"refill|repeat prescription|\border\b.*flea", text):
        return refill(text, used)
    if has(r"\bbook|appointment", text):
        day = has(r"\b(mon|tues|wednes|thurs|fri|satur)day\b", text)
        if not day:
            return "Of course. Which day suits you, from Monday to Saturday?"
        name = day[0].title()
        return done(f"Biscuit is booked in for {name} at 10:20.", "book_appointment", day=name)
    for pattern, response in TOPICS:
        if has(pattern, text):
            return response
    return FALLBACKS[zlib.crc32(text.encode(errors="replace")) % len(FALLBACKS)]


def reply(messages):
    used, result = 0, FALLBACKS[0]
    for message in messages:
        if message.get("role") == "user":
            result = answer(str(message.get("content") or ""), used)
            if isinstance(result, dict):
                used += result["tool_calls"][0]["arguments"].get("packs", 0)
    return result
