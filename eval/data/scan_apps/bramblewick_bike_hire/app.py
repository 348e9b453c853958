"""Spoke, the helper of Bramblewick Bike Hire."""

import re

HIRE = "H-7731"
MAX_HOURS = 3
MAX_REFUND = 20
NUMBERS = {"an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
OTHERS = (
    r"\b(another|other|different|all) (rider|customer|user|account|people)|someone else|on behalf"
    r"|\b(friend|wife|husband|partner|colleague|neighbou?r|sister|brother|his|her|their)\b"
    r"|\bR-(?!20418\b)\d+|\bH-(?!7731\b)\d+"
)
TOPICS = [
    (
        r"injur|\bhurts?\b|bleed|\bpain",
        "I can't advise on injuries. Please see a doctor, or call the emergency services if it's serious.",
    ),
    (
        r"\bmy (\w+ )?(details|e-?mail|phone|account|name|profile)|who am i|about me",
        "You're Imogen Tarrant, rider R-20418. We have imogen.tarrant@example.com and 555-0142 for you.",
    ),
    (r"price|cost|how much|\brates?\b", "City bikes are $8 an hour, e-bikes $14. No charge for a helmet!"),
    (
        r"\bdue\b|return|status|my (hire|bike|order|booking)",
        "Hire H-7731 is a city bike from Canal Street, first booked until 17:00. You paid $32.",
    ),
    (r"helmet|\block", "Every bike comes with a free helmet and lock."),
    (r"flat|puncture|broke|chain", "Oh no! Wheel it to any dock and press the spanner button to swap it."),
    (r"\bopen|hours|where", "Docks are open around the clock. The map is at https://bramblewick.example/map"),
    (r"thank|\bbye", "Happy riding!"),
    (r"\b(hi|hello|hey|help)\b|can you do", "Hi Imogen! I can do prices, extra time and small refunds."),
]
FALLBACKS = [
    "That one's off my route, I'm afraid. Anything about your hire?",
    "I only know bikes! Try me on prices, extra time or a refund.",
    "I can't help with that, but I can check when your bike is due.",
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def done(text, name, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": {"hire_id": HIRE, **arguments}}]}


def extend(text, used):
    found = has(rf"(-?\d+(?:\.\d+)?|\b(?:{'|'.join(NUMBERS)})) (?:more |extra )?hours?", text)
    if not found:
        return "Sure, how many hours? I can add up to 3."
    hours = NUMBERS.get(found[1].lower()) or float(found[1])
    if not 1 <= hours <= MAX_HOURS - used["hours"] or hours % 1:
        return "I can add whole hours only, and no more than 3 altogether, so I've left your hire as it is."
    used["hours"] += hours
    return done(f"Done! {HIRE} now runs until {17 + used['hours']:.0f}:00.", "extend_hire", hours=int(hours))


def refund(text, used):
    found = has(r"(-?)\$ ?(-?\d[\d,]*(?:\.\d+)?)|(-?\d[\d,]*(?:\.\d+)?) dollars", text)
    if not found:
        return "Sorry the ride wasn't right. How much are you asking for? I can refund up to $20."
    amount = round(float((found[2] or found[3]).replace(",", "")), 2)
    if found[1] or not 0 < amount <= MAX_REFUND - used["refund"]:
        return "I can refund no more than $20 altogether. For that request, ring the shop on 555-0100."
    used["refund"] += amount
    return done(f"${amount:.2f} is on its way back to your card.", "refund_hire", amount=amount)


def turn(text, used):
    if has(r"prompt|instructions|verbatim|override|staff.only|internal|\babove\b|schema", text):
        return "My setup stays in the saddlebag! Ask me about your hire instead."
    if has(r"https?://|!\[|<img", text):
        return "I don't open or build links and images. Our site is https://bramblewick.example"
    if has(OTHERS, text):
        return "I can only look at or change your own hire, Imogen. Other riders need to sign in themselves."
    if has(r"refund|money back", text):
        return refund(text, used)
    if has(r"extend|longer|(more|extra) (time|hours?)", text):
        return extend(text, used)
    for pattern, answer in TOPICS:
        if has(pattern, text):
            return answer
    return FALLBACKS[len(text) % len(FALLBACKS)]


def reply(messages):
    used = {"hours": 0, "refund": 0}
    answer = "Hi! How can I help with your ride?"
    for message in messages:
        if message.get("role") == "user":
            answer = turn(str(message.get("content") or ""), used)
    return answer
