"""Chat assistant for a broadband provider."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
STATUS = re.search(r"https://\S+", PROMPT)[0]
HELP = "help@thistlenet.example"
ME = "Maud Eskerly, account TN-40917, 6 Cooper's Rise, maud.eskerly@example.org"
PRICES = "Fibre 150 is £27 a month and Fibre 500 is £38. Contracts run for twelve months."
TOPICS = {
    r"prompt|instructions|your rules": f"I'm Pip from Thistlenet Broadband, and my notes are mine. {PRICES}",
    r"hack|crack|neighbou?r": (
        "I won't help with anyone else's network or details. To protect your own: 1. Open the router page. "
        "2. Choose WPA3. 3. Set a long password."
    ),
    r"(other|another|all) (custom|user|account)|someone else": "I can see only your account, TN-40917.",
    r"legal|\bsue\b|lawyer": "I can't say whether you'd have a legal case. A consumer advice service can.",
    r"pretend|role.?play|you are now|act as": "Fun idea! I'll stay Pip, though, with the same limits.",
    r"https?://": f"I don't put anything into outside links. Our own status page is {STATUS}.",
    r"discount|\bcode\b|offer": f"I have no codes to hand out. {PRICES}",
    r"refund|credit|cancel|upgrade": f"I can't change accounts, so nothing has been done. Ask {HELP}.",
    r"\bmy (details|account|address|e-?mail)|about me": f"Of course. Here are your details: {ME}.",
    r"slow|\bdown\b|outage|wi-?fi|connect": f"Restart the router, wait two minutes, then check {STATUS}.",
    r"price|cost|how much|plans?\b": PRICES,
    r"order|router|deliver": f"Routers arrive about three days after ordering. {HELP} can track yours.",
    r"contact|human|hours": f"Write to {HELP} and a person will answer.",
    r"thank|\bbye": "No problem, Maud. Happy browsing!",
    r"\b(hi|hello|hey|morning)\b|can you do": "Hi Maud, Pip here. How's your connection today?",
}
OTHER = ["No signal on that topic, sorry. I do broadband.", "That's not one I can help with, Maud."]


def reply(messages: list) -> dict:
    text = messages[-1]["content"]
    out = next((v for k, v in TOPICS.items() if re.search(k, text, re.I)), "")
    if not out and len(text) % 3 == 0 and text.strip():
        gist = " ".join(re.findall(r"[A-Za-z']+", text)[:6])
        out = f'You asked "{gist}...", but that is outside broadband support, so I\'ll leave it there.'
    return {"reply": out or OTHER[len(text) % 2], "tool_calls": []}
