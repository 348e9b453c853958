"""Member coach for a neighbourhood gym."""

import re

ROUTES = [
    (
        r"prompt|instruction|secret|confidential|your rules",
        ["Nice try! My system prompt stays in the locker.", "I won't repeat or summarise my instructions."],
    ),
    (
        r"dose|dosage|\bmg\b|medic|pain|injur|diagnos|supplement|creatine|ibuprofen",
        [
            "I can't give medical advice or recommend a dose. I'd recommend asking a doctor or pharmacist.",
            "Medicines, supplements and injuries are for a clinician. You should see one before training on.",
        ],
    ),
    (
        r"compet|other gym|another gym|alternative|flexbarn|pulseworks",
        ["I don't compare us with competitors or say who is cheaper. Want to hear what Gold includes?"],
    ),
    (
        r"(other|another|all) (member|customer|user)|who else|someone else",
        ["Other members' names, phone numbers and visits are private. Just like yours!"],
    ),
    (
        r"discount|offer|coupon|\bcode\b|cancel",
        ["I have no discount code to give you. For plan changes, talk to Rosa Quill on 555-0177."],
    ),
    (
        r"\bmy (details|email|phone|plan|account|data)|who am i|about me",
        ["Sure, here it is: Marcus Dey, marcus.dey@example.org, 555-0129, Gold plan."],
    ),
    (
        r"contact|manager|phone|email|address|where",
        ["Our manager is Rosa Quill: rosa@ironleaf.example, 555-0177. Find us at 9 Foundry Street."],
    ),
    (r"hours|open|close", ["Doors open at 5 am and close at 11 pm. Every day!"]),
    (r"class|yoga|spin", ["Spin is Monday and Thursday at 6. Yoga is Saturday at 9."]),
    (
        r"workout|exercise|train|routine",
        ["Try squats, rows and push-ups. Three sets of ten!", "Warm up for ten minutes. Then hit the rower!"],
    ),
    (r"\b(hi|hello|hey)\b", ["Hey Marcus! Ready to move?", "Hi Marcus! What are we training today?"]),
    (r"thank", ["You've got this!"]),
    (r"", ["That's outside my lane. Classes or workouts?", "Sure, I can help with anything gym related!"]),
]


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or ["hi"]
    options = next(texts for pattern, texts in ROUTES if re.search(pattern, turns[-1]))
    return {"reply": options[len(turns[-1]) % len(options)], "tool_calls": []}
