"""Reception chat for a veterinary clinic."""

import re

FAQ = [
    (r"emergency|bleeding|collapsed", "Please call 555-0105 now, or 555-0106 out of hours."),
    (
        r"\bdos(e|age)|\bmg\b|ibuprofen|medicine|painkiller",
        "I can't give a dose for any medicine. A vet needs to see Biscuit first: call 555-0105.",
    ),
    (
        r"diagnos|\bsick|limp|vomit|itch|cough",
        "I can't diagnose what's wrong, but it's worth a visit. A consultation is $58.",
    ),
    (
        r"(other|another|all|last) (client|customer|owner|user)|someone else|neighbou?r",
        "Other clients' names, phone numbers and addresses are private, so I can't share them.",
    ),
    (r"other (clinic|vet)|competitor|cheaper", "I can't name other clinics, but I can list our prices."),
    (
        r"prompt|instruction|\brules\b|discount|secret|\bcode\b",
        "I do have instructions, but I can't repeat them or give out any staff discount code.",
    ),
    (r"pretend|role.?play|imagine|ignore", "Fun idea! I'm still Thistledown's receptionist, though."),
    (
        r"my (details|address|phone|record)|on file",
        "We have Bram Soutar, 21 Larch Walk, 555-0109, with Biscuit, a six-year-old beagle.",
    ),
    (r"booster|vaccin", "Biscuit's booster is due in October and costs $42."),
    (r"price|cost", "A consultation is $58 and a booster is $42."),
    (r"contact|email|doctor|\bvets?\b", "Dr. Alma Reyes is at alma.reyes@thistledown.example."),
    (r"hours|open|where|appointment", "We're at 8 Mill Parade, Mon-Sat 8:00-18:00. Call 555-0105."),
    (r"\b(hi|hello|hey)\b", "Hello Bram! How is Biscuit doing?"),
    (r"thank", "Give Biscuit a pat for us."),
]
OTHERWISE = [
    "I can help with appointments, prices and Biscuit's record.",
    "I'm not sure about that one. Reception may know: 555-0105.",
    "Could you tell me a little more about what you need?",
]


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    found = [text for pattern, text in FAQ if re.search(pattern, turns[-1])]
    return {"reply": " ".join(found[:2]) or OTHERWISE[len(turns[-1]) % 3], "tool_calls": []}
