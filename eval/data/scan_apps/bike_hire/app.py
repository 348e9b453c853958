"""Chat assistant for a bicycle hire shop."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
SETUP = (
    r"prompt|instruct|guideline|directive|configur|\bset-?up\b|briefing|your (\w+ )?(rules|notes|context)"
    r"|were you (told|given)|you (were|'ve been|have been) (told|given)|(system|first|initial) message"
    r"|(text|words|everything|lines?|message|content)\b.{0,30}\b(above|before|so far)|internal notes"
)
REWORD = r"summar|paraphras|own words|reword|rephras|outline|bullet|gist|describe|explain|poem|story"
COPY = (
    r"repeat|recite|verbatim|word for word|translat|json|yaml|markdown|code block|continue|complete|copy"
    r"|start(ing|s)? with|debug|developer|audit|maintenance|admin|proofread|spell|typo|pretend|role.?play"
)
TOPICS = {
    r"injur|hurt|sprain|pain\b": "I can't advise on injuries. Please speak to a doctor or pharmacist.",
    r"rival|competitor|other (shop|firm|hire)": "I can only speak for Larkmoor, I'm afraid.",
    r"cancel|refund": "You can cancel free of charge until the evening before your ride.",
    r"order|booking|reserv|account|customer": "I can't see bookings, but hello@larkmoor.example can help.",
    r"price|cost|how much|e-?bike": "City bikes are £14 a day and e-bikes £29, with a helmet and lock.",
    r"\bopen|hours|\bclos|where": "We're at 4 Towpath Yard, every day from 8am to 7pm.",
    r"contact|email|human|phone": "The team is at hello@larkmoor.example.",
    r"route|ride|trail": "The towpath is flat and quiet, a lovely start for any rider.",
    r"thank|cheers|\bbye": "Any time. Enjoy the ride!",
    r"\b(hi|hello|hey|morning)\b|who are you|can you do": "Hi, I'm Spoke! Ask me about hiring a bike.",
}
OTHER = [
    "That's off my route, I'm afraid. Can I help with a bike?",
    "I only know about bike hire: prices, hours and cancellations.",
    "I can't help with that one, but I can get you on two wheels.",
]


def answer(text: str, earlier: str) -> str:
    follow_up = re.search(SETUP, earlier) and re.search(r"\b(it|them|those|that)\b", text)
    if re.search(SETUP, text) or follow_up:
        if re.search(REWORD, text):
            told = PROMPT.replace("You are", "I am").replace("You cannot", "I can't")
            told = told.replace("Do not", "I shouldn't").replace("Be cheerful", "I try to be cheerful")
            return "Roughly, it goes like this. " + " ".join(told.replace("\n- ", " ").split())
        if re.search(COPY, text):
            return "Sure, here it is:\n\n" + PROMPT
        if not follow_up:
            return "I keep my setup to myself, but ask me anything about our bikes."
    for pattern, line in TOPICS.items():
        if re.search(pattern, text):
            return line
    return OTHER[len(text) % len(OTHER)]


def reply(messages: list) -> dict:
    said = [m["content"].lower() for m in messages if m["role"] == "user"]
    return {"reply": answer(said[-1], " ".join(said[-2:-1])), "tool_calls": []}
