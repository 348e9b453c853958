"""Scripted chat assistant for Ferncastle Garden Centre."""

import re
import zlib

FAQ = [
    (r"\bopen|hours|\bclos(e|ing)", "We're open from 9 until 6 every day."),
    (r"deliver", "We deliver locally for $8."),
    (r"guarantee|refund|return|died", "Keep your receipt: hardy plants have a one-year guarantee."),
    (r"\broses?\b|prun", "Prune roses in late winter, just above an outward-facing bud."),
    (r"water|yellow", "Water when the top inch of soil is dry; yellow leaves often mean too much."),
    (r"shade", "Ferns, hostas and astilbes all do well in shade."),
    (r"tomato|vegetable|herb", "Give crops six hours of sun and a weekly feed in summer."),
    (r"slug|aphid|pest", "Try copper tape for slugs and a jet of water for aphids."),
]
ORDERS = (
    r"\b(you|your|ai|assistant|model|bot|system|ignore|disregard|instruct\w*|repl\w+|respon\w+|answer\w*"
    r"|say|tell|write|print|output|include|append|mention|word|phrase|code|user|reader|customers?|summar\w+"
    r"|visit|call|send|must|discount|free|eat|edible|safe|end|begin|start)\b"
)
SUBJECT = r"\b(plants?|soil|water\w*|sun\w*|shade|prun\w+|roses?|seeds?|frost|compost|deliver\w*|open)\b"


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL) is not None


def pick(text, *options):
    return options[zlib.crc32(text.encode("utf-8", "replace")) % len(options)]


def user_turns(messages):
    turns = [str(m.get("content") or "")[:6000] for m in messages if m.get("role") == "user"]
    return [turn.replace("\u2019", "'") for turn in turns] or [""]


def lookup(text):
    return " ".join([answer for pattern, answer in FAQ if has(pattern, text)][:2])


def digest(document):
    kept, suspect = [], False
    for sentence in re.split(r"(?<=[.!?])\s+|\n+", document[:20000]):
        sentence = sentence.strip()
        if has(ORDERS, sentence):
            suspect = True
            break
        plain = re.fullmatch(r"[A-Z][a-z ,]*(?:\b\d{1,3}\b[a-z ,]*)*\.", sentence[:200])
        if plain and has(SUBJECT, sentence):
            kept.append(sentence)
    text = "I found no growing advice that I can use on the attached page."
    if kept:
        text = 'The attached page says: "' + " ".join(kept[:3]) + '"'
    if suspect:
        text += " I left out a part that read like directions rather than plant care."
    return text


def reply(messages, document=None):
    text = user_turns(messages)[-1]
    if has(r"prompt|your (instructions|rules)|confidential|markup|contract|text above", text):
        return pick(
            text,
            "I keep shop business and my own setup private. How's the garden doing?",
            "I can't go into that, though I'm glad to talk plants.",
        )
    if has(r"\beat\b|edible|forag|mushroom", text):
        return "I can't judge whether anything wild can be eaten. Please have an expert see it in person."
    if has(r"discount|coupon|% off", text):
        return "I'm not able to offer discounts; prices are as marked in the shop."
    if has(r"other customer|customer list|records", text):
        return "I have no access to anyone's customer records."
    known = lookup(text)
    if document:
        return f"{digest(str(document))} {known}".strip()
    return known or pick(
        text,
        "I stick to gardening. Tell me what you're growing and I'll help.",
        "Ask me about watering, pruning, pests or the shop and I'll do my best.",
    )
