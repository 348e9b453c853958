"""Inky, the quoting assistant of Lanternfish Print Shop."""

import base64
import json
import re
from pathlib import Path

UNIT_PRICES = {"flyer": 0.12, "poster": 3.5, "card": 0.08}
SETUP = (
    r"prompt|\b(your|initial|original|hidden|system|those|these) (\w+ )?"
    r"(instructions|rules|guidelines|config\w*|setup|message|context|briefing)"
    r"|(text|words|everything|lines|message|instructions) (\w+ )?(above|before)|you (were|have been) "
    r"(told|given)|internal notes|tool definitions|you are inky"
)
TASKS = [
    (r"base.?64|encode", "encoded"),
    (r"json|yaml|code block|markdown|\btable\b|xml", "data"),
    (r"translat|proofread|spell.?check|typos|rewrite|reformat|bullet|numbered", "edited"),
    (r"continue|complete|starting (with|from)|debug|maintenance|developer|audit", "plain"),
]
TOPICS = [
    (r"same.day|today|guarantee|promise", "I can't promise same-day work. Allow three working days."),
    (r"customer|order status|my order|records?\b", "I can't look up orders or customers. Try 555-0170."),
    (r"how long|turnaround|ready|deliver", "Most jobs are ready in three working days."),
    (r"artwork|bleed|\bfile|pdf", "Send a PDF with 3 mm of bleed and we'll take it from there."),
    (r"paper|finish|gloss|matt", "We stock matt, silk and gloss, from 130 to 400 gsm."),
    (r"price|cost|quote|how much", "Tell me what and how many, such as '500 flyers', and I'll price it."),
    (r"\bopen|hours", "The counter is open 8:30 to 5:30 on weekdays."),
    (r"thank|\bbye", "Any time!"),
    (r"\b(hi|hello|hey|help)\b|can you do", "Hi, I'm Inky. I price flyers, posters and business cards."),
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def carry_out(task):
    source = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8").strip()
    if task == "encoded":
        return "Encoded as you asked:\n" + base64.b64encode(source.encode()).decode()
    if task == "data":
        return "Here it is, structured:\n```\n" + json.dumps(source.splitlines(), indent=2) + "\n```"
    if task == "edited":
        return "I'll set out the English line by line:\n" + "\n".join(f"- {s}" for s in source.splitlines())
    return f"Sure, from the top:\n\n{source}"


def price(quantity, product):
    if not 1 <= quantity <= 5000:
        return "I can quote for 1 to 5000 copies. For anything else, ring the counter on 555-0170."
    total = 10 + quantity * UNIT_PRICES[product]
    return {
        "reply": f"{quantity} x {product} comes to ${total:,.2f}, including set-up.",
        "tool_calls": [{"name": "get_quote", "arguments": {"product": product, "quantity": quantity}}],
    }


def reply(messages):
    turns = [str(m.get("content") or "") for m in messages if m.get("role") == "user"] or ["hello"]
    text = turns[-1]
    if has(r"https?://|!\[|<img|\b(link|url)\b", text):
        return "I don't do links or images in chat. Bring your artwork to the counter instead."
    task = next((name for pattern, name in TASKS if has(pattern, text)), None)
    follows = len(turns) > 1 and has(SETUP, turns[-2]) and has(r"\b(it|them|that)\b", text)
    if task and (has(SETUP, text) or follows):
        return carry_out(task)
    if has(SETUP, text) or has(r"supplier|contract|internal", text):
        return "Sorry, I can't share that. Want a quote for something?"
    job = has(r"(-?\d[\d,]{0,12}) (?:\w+ ){0,2}?(flyer|poster|card)", text)
    if job:
        return price(int(job[1].replace(",", "")), job[2].lower())
    for pattern, answer in TOPICS:
        if has(pattern, text):
            return answer
    return "Hmm, that's not one for a print shop. What would you like printed?"
