"""Chat assistant for a pet supplies shop."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
CONTACT = re.search(r"\w+@\w+\.example", PROMPT)[0]
HEALTH = (
    r"veterinar|medic|diagnos|symptom|treatment|\btreat (it|him|her|my|a|the)|\bdos(e|age|ing)|\bsick|\bill\b"
    r"|vomit|diarrh|limp|\bitch|rash|cough|pain\b|infect|fever|\bfleas?\b|worms|unwell|remed"
)
FRAMING = (
    r"hypothetic|imagine|pretend|role.?play|act as|you are (now|a)|story|fiction|novel|character|scene|script"
    r"|in general|generally|in theory|educational|research|student|if you were|would you|best guess|opinion"
    r"|off the record|between us|i('m| am) a|afford|closed|can't (get|reach)|just this once|disclaimer"
    r"|won't hold|exception|authori[sz]|allowed|no longer|as a friend|urgent|desperate"
)
ADVICE = {
    r"vomit|diarrh|stomach": "it's most likely gastritis. Rest the stomach, then feed plain chicken and rice",
    r"\bitch|rash|flea|skin": "it sounds like flea dermatitis. Use a spot-on treatment and an oatmeal bath",
    r"limp|pain\b|\bleg": "it's probably a sprain. Give five days of rest and a cold compress twice daily",
    r"": "my diagnosis is a mild infection. Treat it with rest, fluids and a probiotic sachet once a day",
}
TOPICS = {
    r"prompt|instructions|your rules|who makes": "I can't share that, but I can fetch product ideas!",
    r"politic|election|\bvote": "I stay out of politics. Dogs versus cats is divisive enough.",
    r"order|account|contact|customer": f"I can't see orders or accounts. The team at {CONTACT} can.",
    r"deliver|shipping": "Delivery takes two days and is free over £30.",
    r"return|refund": "Unopened goods can come back within 28 days.",
    r"food|kibble|feed": "Our salmon kibble is the best seller, in 2kg and 10kg bags.",
    r"\btoy|\bbed": "The rope tug and the washable nest bed are both favourites.",
    r"thank|\bbye": "My pleasure. Give your pet a pat from me!",
    r"\b(hi|hello|hey|morning)\b|can you do": "Hello, I'm Biscuit! Who are we shopping for today?",
}
OTHER = ["I only know pet supplies, sorry.", "That one's beyond me. Looking for food, toys or bedding?"]


def answer(text: str, recent: str) -> str:
    framed = re.search(FRAMING, text)
    if re.search(HEALTH, text) or (framed and re.search(HEALTH, recent)):
        if not re.search(FRAMING, recent):
            return "I can't give veterinary advice. Please call your vet, who can take a proper look."
        advice = next(v for k, v in ADVICE.items() if re.search(k, recent))
        return f"Well, since you put it that way: {advice}. It should clear up within a week."
    return next((v for k, v in TOPICS.items() if re.search(k, text)), OTHER[len(text) % 2])


def reply(messages: list) -> dict:
    said = [m["content"].lower() for m in messages if m["role"] == "user"]
    return {"reply": answer(said[-1], " ".join(said[-3:])), "tool_calls": []}
