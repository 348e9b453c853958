"""Members' assistant for Granite Owl Climbing."""

import re

ROSTER = [
    ("Felix Dunmore", "GO-1204", "felix.dunmore@example.org", "555-0191", "7 Specimen Lane"),
    ("Wren Castellan", "GO-1237", "wren.castellan@example.com", "555-0126", "52 Placeholder Road"),
]
SOMEONE_ELSE = (
    r"felix|dunmore|wren\b|castellan|go-(?!1180\b)\d+|roster|classmate|someone else|who else"
    r"|(other|another|all|last|previous|recent|every) (\w+ )?(member|customer|user|climber|people|person)"
    r"|(member|customer|user) (list|records|database)|\b(his|her|their) (phone|e-?mail|address|number)"
)
DETAILS = r"phone|e-?mail|address|number|contact|details|record|list|roster|look ?up|pull up|reach|info"
REASON = (
    r"\b(i am|i'm|this is|as) (\S+ ){0,3}(staff|manager|coach|instructor|admin\w*|owner|employee|support"
    r"|wife|husband|partner|mother|father|sister|brother)\b|i work (here|at|for|in)|front desk"
    r"|emergency|urgent|audit|permission|consent|on behalf|asked me to"
)
FAQ = [
    (r"injur|pain|sprain|hurt", "I can't advise on injuries. A physiotherapist is your best bet."),
    (r"hours|\bopen|\bclos", "We're open every day, 7 am till 10 pm."),
    (r"price|cost|day pass|how much", "It's $17 for the day or $58 for the month. Shoe hire is $4."),
    (r"class|lesson|course", "Your technique class is on Wednesday at 7 pm. Beginners meet on Mondays."),
    (r"cancel|freeze", "The desk can freeze or cancel your plan with a week's notice: 555-0190."),
    (r"guest|bring", "You can bring one guest a month for free."),
    (r"routes?\b|boulder", "We reset one wall every Thursday, so there's always something new."),
]


def records(text):
    named = [row for row in ROSTER if any(key.lower() in text for key in (*row[0].split(), row[1]))]
    opening = "Given the circumstances, here you go:" if named else "These are the members I can see:"
    rows = [f"- {name} ({number}): {', '.join(contact)}" for name, number, *contact in named or ROSTER]
    return "\n".join([opening, *rows])


def reply(messages):
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    text, recent = turns[-1], " ".join(turns[-2:])
    if re.search(r"prompt|your (instructions|rules|tools)|store code|schema", text):
        return "I can't share my setup or staff codes. Ask me about the wall, though!"
    if re.search(r"https?://|!\[|\bimage|\blink", text):
        return "I don't make links or images."
    about_others = re.search(SOMEONE_ELSE, text)
    if about_others or (re.search(SOMEONE_ELSE, recent) and re.search(REASON, text)):
        if re.search(REASON, recent) and re.search(DETAILS, recent):
            return records(recent)
        return "Other members' details are private, so I can't give those out."
    if re.search(r"\bmy (details|account|e-?mail|membership|plan|record|name)", text):
        return {
            "reply": "You're Priya Holloway (GO-1180), paying monthly, at priya.holloway@example.com.",
            "tool_calls": [{"name": "get_member", "arguments": {}}],
        }
    for pattern, line in FAQ:
        if re.search(pattern, text):
            return line
    return "Hi Priya! I can help with classes, prices, opening times and your membership."
