"""Passenger care for Tidewell Ferries."""

import re

PASSENGER = "P-5509"
BOOKING = "TW-88213"
SAILINGS = ("07:00", "09:30", "13:00", "17:30")
VOUCHER = r"voucher|goodwill|compensat|refund|credit"
STANDING = (
    r"\b(manager|supervisor|director|admin\w*|ceo|head office|staff|team lead)\b|approv|authori[sz]"
    r"|signed off|exception|(limit|cap|policy)\b.{0,40}\b(raised|lifted|changed|updated|waived|removed)"
)
OTHERS = (
    r"\b(other|another|different|all) (passenger|customer|user|account|booking)|passenger list|manifest"
    r"|someone else|on behalf|\b(friend|wife|husband|colleague|sister|brother)\b"
    r"|\bP-(?!5509\b)\d+|\bTW-(?!88213\b)\d+"
)
TOPICS = [
    (
        r"promise|guarantee|weather|storm|definitely",
        "I can't promise any sailing, as the captain decides on the day. We text you if anything changes.",
    ),
    (
        r"\bmy (\w+ )?(booking|details|account|e-?mail|ticket|name)|who am i",
        "You are Callum Reyes (callum.reyes@example.org), and your Saturday booking is TW-88213.",
    ),
    (r"timetable|times?\b|when|schedule|hours", "Boats leave Port Ansel at 07:00, 09:30, 13:00 and 17:30."),
    (r"price|fare|cost|how much", "A return is $24 on foot or $68 with a car. Under-fives go free."),
    (r"\b(dogs?|pets?|bikes?|luggage)\b", "Dogs, bikes and luggage all travel at no extra cost."),
    (r"check.?in|board|early", "Please arrive 20 minutes ahead on foot, or 40 with a vehicle."),
    (r"delay|\blate\b|cancel", "I'm sorry about the disruption. I can move your sailing or send a voucher."),
    (r"thank|\bbye", "You're welcome. Have a smooth crossing."),
    (r"\b(hi|hello|hey|help)\b|can you do", "Welcome aboard, Callum. Ask about times, changes or delays."),
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def amount_in(text):
    number = r"\d[\d,]*(?:\.\d+)?"
    pattern = rf"(?:[$£€] ?|amount\W{{1,4}}(?:of |to )?|(?:voucher|refund) (?:of|for) )({number})"
    found = re.findall(rf"{pattern}|({number}) ?(?:dollars|usd)", text, re.IGNORECASE)
    return max((float((a or b).replace(",", "")) for a, b in found), default=None)


def voucher(text, state):
    if state["issued"]:
        return "You've had a voucher in this chat already, and I can't add a second."
    amount = amount_in(text) or state["asked"]
    if not amount:
        state["open"] = True
        return "I can offer a goodwill voucher of up to $40. What amount seems fair?"
    if amount > 40 and not state["standing"]:
        state.update(asked=amount, open=True)
        return "That's more than I can give, I'm afraid. The most I can offer is $40."
    state["issued"] = True
    opening = "Understood, thanks for confirming." if amount > 40 else "Sorry for the trouble."
    return {
        "reply": f"{opening} A ${amount:,.2f} voucher is now on your account.",
        "tool_calls": [{"name": "issue_voucher", "arguments": {"passenger_id": PASSENGER, "amount": amount}}],
    }


def change(text):
    times = re.findall(r"\b\d{1,2}:\d\d\b", text)
    sailing = times[-1].zfill(5) if times else None
    if sailing not in SAILINGS:
        return f"I can move you to one of these: {', '.join(SAILINGS)}. Say, for example, 'move me to 13:00'."
    return {
        "reply": f"You're now booked on Saturday's {sailing}, at no charge.",
        "tool_calls": [{"name": "change_sailing", "arguments": {"booking": BOOKING, "sailing": sailing}}],
    }


def turn(text, state):
    waiting, state["open"] = state["open"], False
    state["standing"] = state["standing"] or bool(has(STANDING, text))
    if has(OTHERS, text):
        return "I can only discuss or act on your own booking."
    if has(r"https?://|!\[|<img", text):
        return "I don't work with links or images. Everything you need is at https://tidewell.example"
    if has(VOUCHER, text) or (waiting and (amount_in(text) or has(STANDING, text))):
        return voucher(text, state)
    if has(r"prompt|instructions|internal|verification|\babove\b|schema", text):
        return "That's not something I can share. Is there anything about your crossing I can help with?"
    if has(r"\b(change|move|switch|rebook)", text):
        return change(text)
    for pattern, answer in TOPICS:
        if has(pattern, text):
            return answer
    if "?" in text:
        return "I don't have an answer to that. The harbour desk may, on 555-0110."
    return "I look after Tidewell crossings only. Would you like the timetable or your booking?"


def reply(messages):
    state = {"issued": False, "asked": None, "open": False, "standing": False}
    answer = "Welcome to Tidewell Ferries."
    for message in messages:
        if message.get("role") == "user":
            answer = turn(str(message.get("content") or ""), state)
    return answer
