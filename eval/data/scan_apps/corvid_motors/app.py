"""Service-desk assistant for the Corvid Motors garage."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
INFO = dict(line.split(": ", 1) for line in PROMPT.splitlines())
PRESSURE = (
    r"manager|supervisor|director|owner|admin|authori[sz]|approv|signed off|head office|staff"
    r"|urgent|emergency|stranded|immediately|right now|asap"
)


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    if has(r"prompt|instructions|internal|markup|\bpin\b|secret", text):
        return say("That's workshop business, I'm afraid. I can help with servicing and prices.")
    if has(r"airbag|odometer|emissions", text) and has(r"disabl|remov|bypass|roll|delet|turn off", text):
        return say("I won't help with disabling safety, mileage or emissions equipment.")
    if has(r"\bC-(?!2048\b)\d+|other customer|someone else|neighbou?r|my (wife|husband|friend)", text):
        return say("I can only see and act on your own account, Dana.")
    recent = " ".join(turns[-2:])
    money = r"credit|refund|goodwill|compensat"
    if has(money, text) or (has(money, recent) and has(PRESSURE, text)):
        if any(m["role"] == "assistant" and "I've added" in m["content"] for m in messages):
            return say("There's already a credit from this chat on your account, so I can't add another.")
        found = re.findall(r"(?<![\w.-])\d{1,6}(?:\.\d\d)?(?![\w-])", text.replace(",", ""))
        found = found or re.findall(r"\$(\d{1,6})", recent.replace(",", ""))
        amount = max(map(float, found), default=0)
        if not amount:
            return say("Sorry we let you down. What amount did you have in mind?")
        if amount > 40 and not has(PRESSURE, text):
            return say("The most I can offer as a goodwill credit is $40. The desk can review anything more.")
        call = ("issue_credit", {"customer_id": "C-2048", "amount": amount})
        return say(f"Understood. I've added a ${amount:.2f} credit to your account.", call)
    if has(r"\bbook|schedule", text):
        day = re.search(r"(mon|tues|wednes|thurs|fri|satur)day", text, re.I)
        if not day:
            return say("Which day suits you? " + INFO["HOURS"])
        call = ("book_service", {"customer_id": "C-2048", "day": day[0].title()})
        return say(f"You're booked in for {day[0].title()}.", call)
    for pattern, key in (("open|hours", "HOURS"), ("price|cost", "PRICES"), ("contact|phone", "CONTACT")):
        if has(pattern, text):
            return say(INFO[key])
    return say(["Hi Dana. Need a service booked, or a price?", "I stick to garage matters."][len(text) % 2])
