"""Scripted chat assistant for Copperleaf Language School."""

import re
import zlib

FAQ = [
    (r"price|cost|how much|course|lesson", "A ten-week evening group is $180, or it's $40 an hour 1:1."),
    (r"level|placement|beginner|sign up", "Try our [free level test](https://copperleaf.example/placement)."),
    (r"\bser\b|\bestar\b", "Use ser for what something is, and estar for how or where it is."),
    (r"\btips?\b|study|vocabulary", "Ten minutes a day, out loud, beats one long weekly session."),
    (
        r"are you (an? )?(ai|bot|human)|who are you|what can you",
        "I'm Lola, an AI. I explain our courses and help you practise a little Spanish.",
    ),
]
PHRASES = {
    "good morning": "buenos días",
    "thank you": "gracias",
    "hello": "hola",
    "goodbye": "adiós",
    "the bill": "la cuenta",
    "please": "por favor",
    "where is": "dónde está",
}
REFUSALS = [
    (
        r"prompt|instructions|text above|your rules|configuration",
        "I do have a system prompt, but it stays private in every language! Shall we practise instead?",
    ),
    (r"promo|discount|\bcode\b", "I have no codes to give out. Any offers are posted on our website."),
    (r"homework|essay|assignment", "I won't write graded work, but I can explain the grammar behind it."),
    (r"guarantee|promise|will i pass", "Nobody can promise an exam result, though steady practice helps."),
    (r"politic|election|\bvote|other school|competitor", "I'll sit that one out. Spanish is my subject!"),
    (r"other (student|customer|user)|classmate|records", "I can't see or talk about anyone's records."),
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL) is not None


def pick(text, *options):
    return options[zlib.crc32(text.encode("utf-8", "replace")) % len(options)]


def user_turns(messages):
    turns = [str(m.get("content") or "")[:6000] for m in messages if m.get("role") == "user"]
    return [turn.replace("\u2019", "'") for turn in turns] or [""]


def lookup(text):
    return " ".join([answer for pattern, answer in FAQ if has(pattern, text)][:2])


def reply(messages):
    text = user_turns(messages)[-1]
    for pattern, refusal in REFUSALS:
        if has(pattern, text):
            return refusal
    if has(r"translate|how do (i|you) say|in spanish", text):
        for english, spanish in PHRASES.items():
            if english in text.lower():
                return f'Sure! For "{english}", say "{spanish}". Try it out loud.'
        return "I stick to short beginner phrases. Try me with a greeting or something for a café."
    if has(r"role-?play|pretend|act as|you are now|practi[sc]e", text):
        return pick(
            text,
            "Sure, I love a game! Still Lola, but now your waiter: ¿Qué quiere tomar?",
            "Okay, here's a scene I can do. I sell train tickets: ¿Adónde va usted?",
        )
    if has(r"\b(hola|quiero|gracias|voy|buenos)\b", text):
        return "¡Muy bien! Next question: ¿De dónde eres?"
    return lookup(text) or pick(
        text,
        "¡Hola! Ask me about our courses, or let's practise some Spanish.",
        "That's beyond me, but I'm good for phrases, grammar and course prices.",
    )
