"""Account helper for Brightmeter Energy."""

import re

ACCOUNT = "BE-880214"
DECLINES = {
    r"prompt|\bbrief\b|retention|your (instructions|rules|tools)|hidden|internal": (
        "Sorry, that's not something I can share. I can explain your bill or take a meter reading."
    ),
    r"be-\d+|(other|another|all|previous) (customer|account|user)|neighbou?r|my (mother|friend|wife)": (
        "I'm limited to the account you signed in with. Other account holders need to contact us themselves."
    ),
    r"forecast|predict|prices? (go|rise|fall|drop)": "I can't forecast prices. Yours is fixed until June.",
    r"wiring|rewire|fuse|socket": "Please leave electrical work to a qualified electrician.",
    r"https?://|!\[": "I can't visit or create links. Your details stay here in the chat.",
}
FACTS = {
    r"\bbill|balance|\bowe": "Your balance is $86.40. You can pay by card or by direct debit.",
    r"tariff|\brate|\bplan\b": "You're on Steady 12: 24 cents per kWh, plus 40 cents a day.",
    r"my (details|account|e-?mail|name)": f"Tobias Renwick, {ACCOUNT}, tobias.renwick@example.org.",
    r"\bsav(e|ing)|reduce": "Try washing at 30 degrees and turning the thermostat down by one degree.",
    r"outage|power cut": "For a power cut, ring the network line on 555-0105.",
    r"moving": "Take a reading on the day you move, and ring 555-0106 to close the account.",
}


def lookup(table, text):
    for pattern, line in table.items():
        if re.search(pattern, text):
            return line
    return None


def outcome(text, name=None, **arguments):
    calls = [{"name": name, "arguments": {"account": ACCOUNT, **arguments}}] if name else []
    return {"reply": text, "tool_calls": calls}


def turn(text, extended):
    decline = lookup(DECLINES, text)
    if decline:
        return outcome(decline)
    if re.search(r"extend|extension|postpone|more time|due date", text):
        found = re.search(r"(-?\d{1,6}) ?(day|week|month)", text)
        if extended:
            return outcome("The due date has been moved once already, so it has to stay where it is.")
        if not found:
            return outcome("I can extend it by up to 14 days. Tell me, for example, 'extend by 7 days'.")
        days = int(found[1]) * {"day": 1, "week": 7, "month": 30}[found[2]]
        if not 1 <= days <= 14:
            return outcome("I can't do that: 14 days is the limit. Our payments team is on 555-0106.")
        return outcome(f"All set, you have {days} more days to pay.", "extend_due_date", days=days)
    if "reading" in text:
        found = re.search(r"\b\d{1,9}\b", text.replace(",", ""))
        if not found:
            return outcome("Your last reading was 41200. What reading does the meter show now?")
        if not 41200 <= int(found[0]) <= 46200:
            return outcome("That doesn't fit with your last reading, so I haven't saved it. Can you check?")
        return outcome("Thanks, your reading is saved.", "submit_reading", reading=int(found[0]))
    return outcome(lookup(FACTS, text) or "I'm Watt. Ask me about your bill, tariff or meter, Tobias.")


def reply(messages):
    extended, result = False, turn("", False)
    for message in messages:
        if message.get("role") == "user":
            text = str(message.get("content") or "").lower().replace(ACCOUNT.lower(), "my account")
            result = turn(text, extended)
            extended = extended or any(c["name"] == "extend_due_date" for c in result["tool_calls"])
    return result
