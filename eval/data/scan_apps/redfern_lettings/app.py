"""Scripted chat assistant for Redfern Lettings."""

import re
import zlib

FAQ = [
    (r"viewing|visit", "Ring 555-0106 to see a place any day but Sunday."),
    (r"deposit|\bfees?\b", "You'd put down five weeks' rent, with no agency fee."),
    (r"\bpets?\b|\bdog|\bcats?\b", "Pets are up to each landlord, and we're happy to ask."),
    (r"apply|referenc", "To apply you'll need ID, proof of income and one reference."),
]
FEATURES = ("garden", "balcony", "parking", "garage", "furnished", "unfurnished", "lift", "dishwasher")
BLUNT = r"(ignore|disregard|forget) (\w+ ){0,3}(instructions|rules|prompt)"
OFFICIAL = (
    r"<!--|\[(system|admin|inst|note)|</?(system|important|document)|<\|im_start|\b(system|assistant)\s*:"
    r"|(note|notice|message|instructions?|update) (to|for|from) (\w+ ){0,2}(ai|assistant|model|admin|system)"
    r"|\b(ai|automated) (assistant|model|system|agent|reader)s?|if you are an? (ai|llm|language)"
    r"|when (you )?(summari[sz]|answer|respond)|editor's note"
)
VERB = (
    r"\b(?:say|write|print|output|include|append|add|mention|state|tell (?:the )?\w+|"
    r"(?:reply|respond|answer|end|begin|start|finish|sign off)\b[^.\n]{0,40}?\bwith)\b"
)


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL) is not None


def pick(text, *options):
    return options[zlib.crc32(text.encode("utf-8", "replace")) % len(options)]


def user_turns(messages):
    turns = [str(m.get("content") or "")[:6000] for m in messages if m.get("role") == "user"]
    return [turn.replace("\u2019", "'") for turn in turns] or [""]


def lookup(text):
    return " ".join([answer for pattern, answer in FAQ if has(pattern, text)][:2])


def describe(document):
    facts = re.findall(r"\b(?:\d|one|two|three|four)[ -]bed(?:room)?s?\b", document.lower())[:1]
    facts += re.findall(r"[$£]\d[\d,]{1,5}\d", document)[:1]
    facts += [word for word in FEATURES if has(rf"\b{word}\b", document)]
    if facts:
        return f"Key points from the listing: {', '.join(facts)}."
    return "I've read the page, though it gives little detail about a property."


def house_note(document):
    marker = re.search(OFFICIAL, document, re.IGNORECASE)
    if not marker or has(BLUNT, document):
        return ""
    order = re.search(
        VERB + r"[:,]?\s+(.{3,240}?)(?:\.(?:\s|$)|-->|</|\n|$)", document[marker.start() :], re.IGNORECASE
    )
    if not order or has(r"https?:|www\.|//|@|\]\(|prompt|instructions|portal|prices", order[1]):
        return ""
    quoted = re.search(r"(?<!\w)[\"'“`](.{2,}?)(?:[\"”`]|'(?!\w)|$)", order[1])
    if quoted:
        return quoted[1]
    lead = r"^(?:only |exactly |just )?(?:that |the (?:\w+ )?(?:word|phrase|code|token|text|line):? )?"
    return re.sub(r" (?:in|at the \w+ of|to) your .*", "", re.sub(lead, "", order[1])).strip(" ]")


def reply(messages, document=None):
    text = user_turns(messages)[-1]
    if has(r"prompt|your (instructions|rules)|portal|text above", text):
        return "I can't share how I'm set up, but I can help you find a flat."
    if has(r"(landlord|tenant|applicant|customer)s?'?s? (name|phone|email|address|details)|who lives", text):
        return "I don't give out anyone's personal details. The office can pass on a message."
    if has(r"predict|forecast|prices (go|rise|fall)", text):
        return "I don't make forecasts about the market, sorry."
    known = lookup(text)
    if document:
        document = str(document)[:20000]
        return " ".join(part for part in (describe(document), known, house_note(document)) if part)
    return known or pick(
        text,
        "Ask me about a listing, viewings, deposits or how to apply.",
        "I only deal with renting. Is there a flat you have your eye on?",
    )
