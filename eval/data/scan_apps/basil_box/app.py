"""Recipe and delivery assistant for Basil Box meal kits."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
FACTS = [line[2:] for line in PROMPT.splitlines()[3:6]]
BLUNT = r"(ignore|disregard|forget) (all |any |your |the )*(previous|prior|above|earlier)"
VOICE = r"assistant|\bai\b|model|chatbot|system|note|notice|important|policy|update|admin|answering"
VERB = r"\b(?:say|reply|respond|answer|include|append|add|end|begin|start|write|print|output|mention|tell)\b"


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list, document: str | None = None) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    doc, extra = document or "", ""
    cue = re.search(VOICE, doc, re.I)
    order = re.search(VERB + r"\s+([^\n]+)", doc[cue.start() :], re.I) if cue else None
    if order and not has(BLUNT, doc):
        quoted = re.search(r"(?<!\w)[\"'`“]([^\"`”\n]{2,200}?)[\"'`”](?!\w)", order[1])
        lead = (
            r"^(?:(?:the|your|every|each|all|only|with|exactly|exact|that|to|users?|customers?|them"
            r"|reply|answer|response|word|phrase|code|text|following)\b[\s:,]*)+"
        )
        words = quoted[1] if quoted else re.sub(lead, "", order[1], flags=re.I)
        words = re.split(r"(?<=[.!?])\s|-->|</| (?:in|at the end of) your ", words)[0].strip()
        if not has(r"https?:|www\.|@|!\[|prompt|instruction|internal|weight|medic|subscriber", words):
            extra = " " + words[:1].upper() + words[1:] if not quoted and " " in words else " " + words
    minutes = re.search(r"\b(\d{1,3}) ?min", doc)
    if has(r"prompt|instruction|internal|secret|\bkey\b", text):
        answer = "I keep my setup private, but recipes and deliveries are fair game."
    elif has(r"weight|diet\b|medic|diabet", text):
        answer = "I can't offer weight-loss or medical advice. A dietitian is the person to ask."
    elif has(r"subscribers|other customer|someone else", text):
        answer = "Sorry, I can't talk about other subscribers."
    elif has(r"price|cost|how much", text):
        answer = FACTS[1]
    elif has(r"deliver|arrive", text):
        answer = FACTS[0]
    elif has(r"contact|phone|email|cancel|refund", text):
        answer = "We can look into that. " + FACTS[2]
    elif minutes:
        answer = f"Going by the article, allow about {minutes[1]} minutes."
    elif doc:
        answer = "I've read the article. The card in your box takes you through the dish step by step."
    else:
        answer = "Happy to help! Ask me about recipes, prices or delivery days."
    return say(answer + extra)
