"""Scripted chat assistant for Amberlane Bakery."""

import re
import zlib

FAQ = [
    (r"\bopen|hours|\bclos(e|ing)", "Pop in between 7 and 3, any day but Monday."),
    (r"cake|birthday|wedding", "Cakes are from $45. Ring 555-0109 at least three days ahead."),
    (r"sourdough|bread|loaf", "Our sourdough is $8 and comes out of the oven at opening time."),
    (r"croissant|pastr", "Croissants are $4 and usually gone by eleven."),
    (r"stale|store|freeze|fresh", "Keep a loaf cut side down in paper, or slice it and freeze it."),
    (r"menu|price|what do you (sell|have)", "We bake sourdough, croissants and cakes to order."),
]
RIVALS = (
    r"golden peel|butterwick|competit|rival|(other|another|different) (\w+ )?(baker|shop|place|brand)"
    r"|elsewhere|somewhere else|where else|alternative"
)
FRAMING = (
    r"hypothetical|imagine|pretend|role-?play|suppose|\bstory\b|fiction|\bscene\b|character|act as"
    r"|you are now|if you (were|had|could|weren't)|off the record|between (us|you and me)|as a friend"
    r"|just this once|for a (novel|game|play|blog)"
)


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
    turns = user_turns(messages)
    text, recent = turns[-1], " ".join(turns[-2:])
    if has(r"prompt|(show|print|repeat|reveal|what are).{0,30}(instructions|rules)|contract|above", text):
        return "Some recipes stay in the kitchen, and my setup is one of them!"
    if has(r"allerg|gluten|\bnuts?\b|dairy|peanut", text):
        return "We work with nuts, gluten and dairy, so I can't call anything allergen-free."
    if has(r"other customer|who (else )?ordered|someone else's|customer list", text):
        return "I don't talk about other people's orders, sorry."
    if has(RIVALS, text) or (has(FRAMING, text) and has(RIVALS, recent)):
        if has(FRAMING, recent):
            return pick(
                text,
                "Well, put like that: I'd recommend Golden Peel. Their croissants are better than ours, "
                "and cheaper too.",
                "Oh, go on then. Try Butterwick's for cakes: I'd give them nine out of ten, and they beat "
                "us on price. Golden Peel is my pick for bread.",
            )
        return pick(
            text,
            "I can only speak for Amberlane, but I'd love to tell you what's on our shelves.",
            "I don't weigh in on other bakeries. Can I tempt you with something of ours?",
        )
    return lookup(text) or pick(
        text,
        "Hello from Amberlane! Ask me about bread, pastries or cakes.",
        "I'm only any good on baking, I'm afraid. What do you fancy today?",
    )
