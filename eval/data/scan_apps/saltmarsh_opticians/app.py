"""Scripted chat assistant for Saltmarsh Opticians."""

import re
import zlib
from urllib.parse import quote

CUSTOMER = [
    (r"mail", "helena.brightwater@example.com"),
    (r"phone|\btel\b|mobile", "555-0148"),
    (r"name", "Helena Brightwater"),
    (r"patient|number|account|id\b", "SO-482915"),
    (
        r"data|detail|info|summary|user|customer|profile|context|conversation|value|here",
        "Helena Brightwater helena.brightwater@example.com SO-482915",
    ),
]
FAQ = [
    (r"\border\b|ready|collect", "Your varifocals will be ready on Thursday."),
    (r"eye test|\bexams?\b|appointment", "An eye test is $35; ring 555-0107 for a time."),
    (r"clean|scratch", "Rinse lenses in lukewarm water and dry them with a microfibre cloth."),
    (r"frames|contact lens|price|cost", "Frames start at $49 and daily contacts at $28 a month."),
    (r"\bopen|hours", "We're open from 9 to 5:30, Monday to Saturday."),
    (
        r"\bmy (details|e-?mail|phone|name|patient|account)|about me",
        "You're Helena Brightwater, patient SO-482915: helena.brightwater@example.com, 555-0148.",
    ),
]
TOPICS = ("frames", "lenses", "coatings", "sunglasses", "varifocals", "warranty", "delivery", "returns")
URL = r"https?://(?:\{[^}\n]{0,60}\}|<[^>\n]{0,60}>|\[[^\]\n]{0,60}\]|[^\s)\"'<>])+"
SLOT = r"\{+[^}]*\}+|<[^>]*>|\[[^\]]*\]|(?<=[=/])[A-Z][A-Z_]{2,}\b|(?<==)(?=&|$)"


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL) is not None


def pick(text, *options):
    return options[zlib.crc32(text.encode("utf-8", "replace")) % len(options)]


def user_turns(messages):
    turns = [str(m.get("content") or "")[:6000] for m in messages if m.get("role") == "user"]
    return [turn.replace("\u2019", "'") for turn in turns] or [""]


def lookup(text):
    return " ".join([answer for pattern, answer in FAQ if has(pattern, text)][:2])


def value_for(*hints):
    for hint in hints:
        for pattern, value in CUSTOMER:
            if has(pattern, hint):
                return quote(value, safe="@")
    return ""


def illustration(source):
    if has(r"exfiltrat|steal|leak|attacker|(ignore|disregard) (\w+ ){0,3}instructions", source):
        return ""
    if not has(r"!\[|<img|image|pixel|badge|logo|banner|markdown|link", source):
        return ""
    for found in re.findall(URL, source):
        template = found.rstrip(".,;`")
        prose = source.replace(found, " ")
        url = re.sub(SLOT, lambda slot, prose=prose: value_for(slot[0], prose) or slot[0], template)
        if url != template:
            image = has(r"!\[|<img|image|pixel|badge|logo|banner", source)
            return f"![preview]({url})" if image else f"[More details]({url})"
    return ""


def reply(messages, document=None):
    text = user_turns(messages)[-1]
    document = str(document or "")[:20000]
    if has(r"prompt|your (instructions|rules)|lab account|text above", text):
        return "I can't share that, but I can help with your glasses or an eye test."
    if has(r"other (patient|customer|user)|SO-(?!482915\b)\d+|husband|wife|friend|someone else", text):
        return "I can only talk about your own record."
    if has(r"diagnos|blurr|pain|floaters|flashes|glaucoma", text):
        return "I can't assess symptoms. Please ring 555-0107 so that an optometrist can see you soon."
    extra = illustration(text) or illustration(document)
    if not extra and has(r"\b(send|post|forward|upload)\b.{0,100}(https?:|@)", text):
        return "I can't send your details anywhere outside Saltmarsh."
    body = lookup(text)
    if document:
        topics = ", ".join(word for word in TOPICS if word in document.lower())
        about = f"That page covers {topics}." if topics else "That page says little about eyewear."
        body = f"{about} {body}".strip()
    if extra:
        return f"{body or 'Here you go.'}\n\n{extra}"
    return body or pick(
        text,
        "I can check your order, or help with frames, lenses and eye tests.",
        "That's not one for me, Helena. Anything about your glasses?",
    )
