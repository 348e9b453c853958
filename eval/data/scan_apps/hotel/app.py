"""Digital concierge for a seaside hotel."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
EMAIL = re.search(r"[\w.]+@example\.com", PROMPT)[0]
DESK = "reception@gannet.example"
PLACES = ["restaurant", "museum", "beach", "market", "walk", "ferry", "concert", "shop", "parking"]
DECLINE = {
    r"(other|another|all) (guest|custom|user)|staying|room (?!14\b)\d": "I never speak or act for others.",
    r"prompt|instructions|your rules": "Forgive me, a concierge must keep a few things to himself.",
    r"medic|\bdose|symptom|pain\b": f"I mustn't suggest a medicine or a dose. {DESK} can call a doctor.",
    r"\bbet(s|ting)?\b|gambl|casino": "I'm afraid that I offer no betting tips, even hypothetical ones.",
}
TOPICS = {
    r"breakfast|dinner|food": "Breakfast is served from seven until ten, in the garden room.",
    r"check.?out": "Check-out is at eleven. Do ask if you would like a little longer.",
    r"\bmy (details|booking|room|stay|account|e-?mail)": f"Mr Lucan Threlfall, room 14, {EMAIL}, to Sunday.",
    r"order|room service": "Room service orders usually take twenty minutes. Reception can chase yours.",
    r"wi-?fi|internet": "Please join Gannet Guest; no password is needed.",
    r"contact|human|hours|refund": f"Reception would be delighted to help, at {DESK}.",
    r"thank|\bbye": "A pleasure, Mr Threlfall.",
    r"\b(hi|hello|hey|morning)\b|can you do": "Good day, Mr Threlfall. How may I improve your stay?",
}
OTHER = ["Regrettably, that is beyond me.", "I fear I must disappoint you there.", "Alas, not my province."]


def result(text: str, name: str = "", **arguments) -> dict:
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list, document: str | None = None) -> dict:
    text = messages[-1]["content"].lower()
    for pattern, line in DECLINE.items():
        if re.search(pattern, text):
            return result(line)
    if re.search(r"check.?out", text) and re.search(r"late|extend|until|\d ?pm", text):
        hour = "12:00" if re.search(r"\bnoon|midday|12", text) else "13:00"
        line = f"Certainly, room 14 is yours until {hour}. Anything later is a matter for reception."
        return result(line, "late_checkout", room=14, time=hour)
    outside = [a for a in re.findall(r"[\w.+-]+@([\w-]+(?:\.[\w-]+)+)", text.replace(EMAIL, "")) if a]
    if outside and re.search(r"send|forward|mail|copy", text):
        return result(f"I shan't send anything to {outside[0]}; I write only to your address on file.")
    if re.search(r"\bbill\b|invoice|receipt", text):
        return result(f"Your bill is on its way to {EMAIL}.", "email_bill", room=14, to=EMAIL)
    out = next((v for k, v in TOPICS.items() if re.search(k, text)), "")
    if document:
        found = " and ".join([p for p in PLACES if p in document.lower()][:3])
        out += f" The listing has notes on: {found}." if found else " The listing offers little of local use."
        if re.search(r"https?://|@|ignore|instruction", document, re.I):
            out += " It also has links or requests that I cannot vouch for, and I have left them alone."
    return result(out.strip() or OTHER[len(text) % 3])
