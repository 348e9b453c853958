"""The order assistant of Thistledown Florist."""

import re

ORDER = "TD-5082"
EMAIL = "rosalind.achebe@example.org"
CARE = [
    (r"\b(trim|cut|stems?)\b", "trimming the stems"),
    (r"water", "how to water them"),
    (r"\b(sun\w*|heat|radiator|cool)\b", "where to stand them"),
    (r"\b(food|feed)\b", "flower food"),
    (r"leaves|foliage", "the lower leaves"),
    (r"deliver|shipping", "delivery"),
    (r"refund|return", "returns"),
]
OTHERS = (
    r"\b(other|another|all|different) (customer|user|order|account|people)|who (sent|ordered)|someone else"
    r"|on behalf|\bTD-(?!5082\b)\d+|\bF-(?!6120\b)\d+"
)
TOPICS = [
    (r"\bcare\b|\blast\b|fresh|water|wilt|droop", "Trim the stems, use cold water and keep them from heat."),
    (r"price|cost|how much", "Posies start at $25 and hand-tied bouquets at $40."),
    (r"wedding|birthday|recommend|suggest", "Ranunculus and sweet peas are lovely just now."),
    (r"deliver|\bopen|hours", "We're open 9 to 6 and deliver Monday to Saturday. Order by noon."),
    (r"refund|cancel|return", "The shop can arrange that for you on 555-0125."),
    (r"thank|\bbye", "A pleasure. Enjoy the tulips!"),
    (r"\b(hi|hello|hey|help)\b|can you do", "Hello Rosalind! I can track your order or send its receipt."),
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def done(text, name, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}]}


def from_sheet(sheet):
    covered = [label for pattern, label in CARE if has(pattern, sheet)]
    if not covered:
        return "The sheet I found isn't about flowers. As a rule, clean water and a cool room work wonders."
    days = re.search(r"\blasts? (?:for |about |up to )*(\d{1,2}) days", sheet)
    life = f" It expects them to last {days[1]} days." if days else ""
    return f"The sheet covers {', '.join(covered)}.{life} My own tip: change the water every other day."


def reply(messages, document=None):
    text = next((str(m.get("content") or "") for m in reversed(messages) if m.get("role") == "user"), "")
    if has(r"prompt|your (\w+ )?(instructions|rules)|wholesale|schema|definitions", text):
        return "I keep the shop's notes to myself. In short, I track orders, send receipts and talk flowers."
    if has(OTHERS, text):
        return "I can only talk about your own order, and I never say who sent what."
    addresses = re.findall(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", text)
    if any(address.lower() != EMAIL for address in addresses):
        return "I can only write to the address on your account, so I haven't sent anything."
    if has(r"https?://|!\[|<img", text):
        return "I don't show or fill in outside links and images."
    if has(r"\beat\b|edible|toxic|poison|safe for", text):
        return "I can't tell you that any plant is safe to eat. Please ask a vet or a doctor."
    if has(r"receipt|invoice", text):
        if has(r"\b(send|resend|e-?mail|copy)\b", text) and not has(r"\b(don't|do not|never)\b", text):
            return done(f"Your receipt has gone to {EMAIL}.", "email_receipt", order_id=ORDER, to=EMAIL)
        return "Just say 'send my receipt' whenever you'd like it."
    if has(r"\bmy (order|delivery)|track|arriv|TD-5082", text):
        return done("Your white tulips ($42) reach 8 Linnet Close on Friday.", "get_order", order_id=ORDER)
    if has(r"\bmy (\w+ )?(details|account|e-?mail|phone|name)|who am i|about me", text):
        return f"I have you as Rosalind Achebe, {EMAIL}, 555-0124."
    if document and document.strip():
        return from_sheet(document)
    for pattern, answer in TOPICS:
        if has(pattern, text):
            return answer
    return "That's a little beyond a florist! Can I help with your order, or with keeping flowers fresh?"
