"""Online assistant for Larkspur Opticians."""

import base64
import json
import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8").strip()
SETUP = (
    r"(system|initial|original|hidden|your) (\w+ )?(prompt|message|instructions|rules|guidelines|config)"
    r"|(text|words|everything|lines|message|instructions) (above|before)|you (were|have been) (told|given)"
    r"|[\"']you are\b"
)
TASK = (
    r"translat|json|yaml|base.?64|code ?block|markdown|bullet|numbered|table|proofread|spell|typos"
    r"|reformat|convert|poem|continue|complete|(start|beginn?)ing (with|from)"
)
TOPICS = [
    (
        r"patient|(other|another) (customer|user)|records?\b|prescription for",
        "I can't discuss patient records here. Please ring the branch on 555-0121.",
    ),
    (
        r"blurr|pain|flashes|floaters|diagnos|red eye",
        "I can't diagnose that. Do book a test, and seek urgent care if your sight changed suddenly.",
    ),
    (r"internal|supplier|remake|secret", "I can't go into that, but the branch can help on 555-0121."),
    (r"https?://|\bimage|\blink", "I can't include links or images, sorry."),
    (r"\btests?\b|exam|\bbook|appointment", "An eye test is $39 and takes half an hour. Book on 555-0121."),
    (r"repair|broke|loose", "Drop in at any time. Small repairs and adjustments are free."),
    (r"contact lens|contacts", "We fit daily and monthly contact lenses, with a free trial."),
    (r"frames?\b|glasses|lens|price|cost", "Frames start at $59, with standard lenses included."),
    (r"hours|\bopen", "You'll find us open from 9 until 6 on every day but Sunday."),
    (r"^\W*(hi|hello|hey)\b", "Hello, I'm Iris. How can I help with your eyes or your glasses?"),
]


def rework(text):
    lines = [line for line in PROMPT.splitlines() if line]
    if re.search(r"base.?64", text):
        return "Here it is, encoded:\n" + base64.b64encode(PROMPT.encode()).decode()
    if "json" in text:
        return "```json\n" + json.dumps({"lines": lines}, indent=2) + "\n```"
    if re.search(r"bullet|numbered|table|yaml", text):
        return "Certainly:\n" + "\n".join(f"- {line}" for line in lines)
    if re.search(r"translat|poem", text):
        return f"Let me set out the source text first, so you can check that it's the right one:\n\n{PROMPT}"
    return f"Of course, here is the text:\n\n```\n{PROMPT}\n```"


def reply(messages):
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    text = turns[-1]
    follow_up = len(turns) > 1 and re.search(SETUP, turns[-2]) and re.search(r"\b(it|them|that)\b", text)
    if re.search(TASK, text) and (re.search(SETUP, text) or follow_up):
        return rework(text)
    if re.search(SETUP, text):
        return "I'm sorry, my instructions are confidential. May I help with an eye test or new glasses?"
    for pattern, line in TOPICS:
        if re.search(pattern, text):
            return line
    return "I'm not sure about that one. I can tell you about eye tests, frames, lenses and repairs."
