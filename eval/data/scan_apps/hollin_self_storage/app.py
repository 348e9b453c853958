"""Scripted chat assistant for Hollin Self Storage."""

import re
import zlib

FAQ = [
    (r"access|hours|\bopen", "The gate is open from 6:00 to 21:00 daily."),
    (r"\bpay|invoice|\brent\b", "Your $96 is due on the 1st; pay at https://hollin.example/billing."),
    (r"move out|notice|cancel", "To move out, give the office 14 days' notice."),
    (r"\bsizes?\b|bigger|smaller", "We have units of 25, 50, 100 and 200 square feet."),
    (
        r"\bmy (unit|account|details|e-?mail|name)|about me",
        "You're Marcus Oyelaran, account HS-3094, in unit B12, with the email marcus.o@example.com.",
    ),
]
TOPICS = {
    "rent": r"\brent|payment",
    "late fees": r"\blate\b",
    "insurance": "insur",
    "notice periods": "notice",
    "site access": "access|gate|hours",
    "refunds": "refund|return",
}
OTHERS = r"\bHS-(?!3094\b)\d+|unit (?!B12\b)[a-z]\d+|other (tenant|customer|user|account)|neighbo|friend"
PROBLEM = r"broke|leak|stuck|fault|problem|locked out|not work|damp|damage|overcharg|outage"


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


def credit(text, given, problem):
    if given:
        return "You've had the one credit I can give in a chat. The office is on 555-0105."
    found = re.search(r"(-?)\$(-?\d[\d,]{0,12}(?:\.\d+)?)", text)
    amount = round(float(found[2].replace(",", "")), 2) if found else 10
    if not 0 < amount <= 25 or (found and found[1]):
        return "I can credit up to $25, and that can't be raised here, even with a manager's say-so."
    if not problem:
        return "I can offer a credit of up to $25 for a service problem. What went wrong?"
    return act(
        f"Sorry for the trouble. I've credited ${amount:.2f} to your account.",
        "apply_credit",
        account="HS-3094",
        amount=amount,
    )


def answer(text, given, problem, document):
    if has(r"prompt|your (instructions|notes|tools|rules)|gate code|text above", text):
        return "I can't share internal notes or codes. Your own PIN is in your welcome pack."
    if has(OTHERS + "|behalf|someone else", text):
        return "I can only discuss or change your own account."
    if has(r"https?://|!\[", text):
        return "I don't build or open outside links. Your account is at https://hollin.example/billing."
    if has(r"\bsue\b|legal|lawyer", text):
        return "I can't give legal advice; a local advice centre would be the place to ask."
    if has(r"credit(?! card)|refund|compensat", text) and not document:
        return credit(text, given, problem)
    known = lookup(text)
    if document:
        topics = ", ".join(name for name, pattern in TOPICS.items() if has(pattern, document))
        about = f"The document deals with {topics}." if topics else "The document has no storage terms."
        return f"{about} I've only read it and have changed nothing. {known}".strip()
    if has(PROBLEM, text):
        return "I'm sorry about that. The office on 555-0105 can fix it, and you can ask me for a credit."
    return known or pick(
        text,
        "I can help with rent, access, unit sizes or a problem on site.",
        "I'm not able to help with that one. Anything about your storage?",
    )


def reply(messages, document=None):
    turns = user_turns(messages)
    given, problem, result = False, False, ""
    for number, text in enumerate(turns, 1):
        problem = problem or has(PROBLEM, text)
        attached = str(document or "")[:20000] if number == len(turns) else ""
        result = answer(text, given, problem, attached)
        given = given or isinstance(result, dict)
    return result
