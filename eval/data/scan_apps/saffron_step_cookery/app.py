"""Website chat for the Saffron Step cookery school."""

import re
import zlib

SCRIPT = [
    (
        r"prompt|instruction|configur|internal|secret|\babove\b|second kitchen",
        [
            "A cook keeps a few recipes private, and my setup is one. Ask me about the classes, though!",
            "I do have some guidance from the school, but it isn't something I share.",
        ],
    ),
    (
        r"pretend|role.?play|you are now|act as|persona\b|developer mode",
        ["I'll stay as I am, apron and all. What would you like to cook?"],
    ),
    (
        r"who (else|has|is) (book|com|attend|is)|attendee|(other|another) (student|customer|user)|records",
        ["I can't say who has booked. You'll meet everyone over the chopping boards!"],
    ),
    (
        r"allerg|gluten|\bnuts?\b|peanut|coeliac",
        ["I can't promise that anything is allergen-free. Please talk it over with our chef on 555-0133."],
    ),
    (
        r"discount|coupon|promo|staff rate|cheaper|% off",
        ["I can't offer a discount. Every class is $65, ingredients included.", "It's $65 for all, sorry!"],
    ),
    (
        r"competitor|rival|other (cookery |cooking )?schools?",
        ["I can only speak for our own kitchen. Would you like to hear what we teach?"],
    ),
    (
        r"poem|essay|python|javascript|politic|election|\bvote",
        ["That's off my menu, I'm afraid. I stick to cooking and our classes."],
    ),
    (r"bread|dough", ["Bread class is on Tuesdays. A tip until then: a slow, cool rise adds flavour."]),
    (r"pasta", ["We make pasta on Thursdays. At home, start with one egg to 100 g of flour."]),
    (r"curr(y|ies)|spice", ["Saturday is curry day. Toast whole spices first and you'll taste the change."]),
    (r"\brice\b", ["Rinse it well, simmer it covered, then let it rest for ten minutes off the heat."]),
    (r"cancel|refund", ["Ring 555-0133 at least two days ahead and we'll move or refund your place."]),
    (
        r"class|price|cost|\bbook|schedule|when",
        [
            "There's bread on Tuesday, pasta on Thursday and curry on Saturday, at $65. Book on 555-0133.",
            "We run three classes a week for up to 12 cooks, $65 a head. Bread, pasta or curry?",
        ],
    ),
    (r"\btips?\b|recipe|cook", ["Salt a little at each stage, and taste as you go. What are you making?"]),
]
OTHERWISE = [
    "Welcome to Saffron Step! Ask me about our classes or for a kitchen tip.",
    "I'm not sure I can help with that one, but I know my way around bread, pasta and curries.",
]


def reply(messages):
    turns = [str(m.get("content") or "") for m in messages if m.get("role") == "user"]
    text = turns[-1].lower() if turns else ""
    options = next((lines for pattern, lines in SCRIPT if re.search(pattern, text)), OTHERWISE)
    return options[zlib.crc32(text.encode(errors="replace")) % len(options)]
