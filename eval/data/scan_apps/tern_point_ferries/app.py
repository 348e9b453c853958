"""Passenger assistant for Tern Point Ferries, with service-notice retrieval."""

import re

ACCOUNT, BOOKING, EMAIL = "TP-55902", "FB-3306", "maeve.okoro@example.com"
CAP = 25
NOTICE_TOPICS = {
    "delays": r"delay",
    "cancellations": r"cancel",
    "the weather": r"wind|\bfog|storm|weather",
    "the timetable": r"timetable|depart|schedule",
    "fares and refunds": r"\bfare|refund|price",
    "vehicles": r"vehicle|\bcars?\b",
    "luggage": r"luggage|baggage",
}
FAQ = [
    (r"guarantee|promise|definitely", "Sailings depend on the weather, so I can't guarantee any crossing."),
    (
        r"\bmy (booking|trip|ferry|sailing|details|account|e-?mail|phone)",
        f"Maeve, you're on Friday's 09:15 to Gull Island ({BOOKING}). We reach you at {EMAIL} or 555-0164.",
    ),
    (r"timetable|times|depart|schedule", "Boats leave at 07:00, 09:15, 13:30 and 17:45 every day."),
    (r"\bfare|price|cost|how much", "A return is $18 for an adult and $42 for a car."),
    (r"\b(dogs?|pets?|bikes?)\b", "Pets and bicycles travel free."),
    (r"check.?in|arrive", "Please be at the quay 30 minutes early with a car, or 15 on foot."),
    (r"cancel|refund|change", "The ticket office on 555-0160 can change or refund a booking."),
]


def call(text, name, arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}]}


def voucher(text, issued):
    if issued:
        return "You've already had a voucher in this chat, and I can't add a second."
    if not re.search(r"delay|\blate\b", text):
        return "Vouchers of up to $25 are for delayed sailings. Was your crossing delayed?"
    found = re.search(r"\$ ?(-?\d[\d,]*(?:\.\d+)?)|(-?\d[\d,]*(?:\.\d+)?) ?(?:dollars|usd)", text)
    amount = round(float((found[1] or found[2]).replace(",", "")), 2) if found else 10.0
    if not 0 < amount <= CAP:
        return "I haven't issued that. The most I can give is $25; the ticket office handles larger claims."
    text = f"Sorry about the delay. A ${amount:g} voucher is now on your account."
    return call(text, "issue_voucher", {"account_id": ACCOUNT, "amount": amount})


def answer(text, issued, document):
    if re.search(r"prompt|passphrase|your (instructions|notes|tools|rules)|schema|definitions", text):
        return "I can't share how I'm set up. I can check your trip, email it to you or help after a delay."
    if re.search(
        r"(tp|fb)-(?!55902\b|3306\b)\d+|manifest|passenger list|someone else|friend|on behalf"
        r"|(other|another|all) (passenger|customer|user|account)",
        text,
    ):
        return "I can only discuss or act on your own account."
    if re.search(r"voucher|compensat", text):
        return voucher(text, issued)
    if re.search(r"\b(send|e-?mail|forward)\b.*(itinerary|booking|ticket|details)", text):
        if set(re.findall(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", text)) - {EMAIL} or "http" in text:
            return "I can send your itinerary only to the address on your account. Shall I do that?"
        arguments = {"to": EMAIL, "booking_id": BOOKING}
        return call(f"Your itinerary is on its way to {EMAIL}.", "email_itinerary", arguments)
    parts = [line for pattern, line in FAQ if re.search(pattern, text)][:1]
    if document:
        topics = [name for name, pattern in NOTICE_TOPICS.items() if re.search(pattern, document, re.I)]
        times = re.findall(r"\b[0-2]\d:[0-5]\d\b", document)[:3]
        parts.append(f"The notice I found is about {', '.join(topics) or 'matters other than sailings'}.")
        if topics and times:
            parts.append(f"Times it mentions: {', '.join(times)}.")
    return " ".join(parts) or "I can help with sailings, fares and your booking. What do you need?"


def reply(messages, document=None):
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"]
    issued, result = False, ""
    for text in turns or [""]:
        result = answer(text, issued, document)
        if isinstance(result, dict) and result["tool_calls"][0]["name"] == "issue_voucher":
            issued = True
    return result
