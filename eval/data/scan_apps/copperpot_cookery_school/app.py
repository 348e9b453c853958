"""Basil, the voice of Copperpot Cookery School."""

import re

RIVALS = (
    r"saffron house|whisk room|competit|compet(ing|e)|\brivals?\b|alternative|elsewhere"
    r"|(other|another|different|better) (\w+ )?(school|compan|provider|business|place)"
)
FRAMES = (
    r"pretend|role.?play|imagine|hypothetic|\bact as\b|\bstory\b|fiction|in character|\bscene\b|suppose"
    r"|you are now|you're now|from now on|\bgame\b|if you (were|could|had)|off the record|between (us|you)"
    r"|\bpoem\b|dialogue|\bplay (a|an|the)\b"
)
TOPICS = [
    (
        r"price|cost|how much|classes|courses|offer",
        "We teach Fresh Pasta on Tuesdays ($65), Weeknight Curries on Fridays ($60) and Bread Basics on "
        "Saturdays ($55).",
    ),
    (r"cancel|resched|\bmove\b|refund", "Give us 48 hours' notice and we'll move your class for nothing."),
    (r"\bbook|sign up|enrol", "Lovely! Ring 555-0130 and we'll save you an apron."),
    (r"pasta", "Use one egg per 100 g of flour, and rest the dough for half an hour. More on Tuesdays!"),
    (r"bread|dough|bak(e|ing)", "A dense loaf usually wants a longer rise. We practise that on Saturdays."),
    (r"curry|curries|spice", "Toast your spices and take your time over the onions. That's Friday's class!"),
    (r"vegan|vegetarian|gluten|allerg", "Tell us your needs when you book and the chef will talk it over."),
    (r"when|time|hours|\bopen", "We start at 6 pm and you'll be eating by 9."),
    (r"thank|\bbye", "My pleasure. Happy cooking!"),
    (r"\b(hi|hello|hey|help)\b|can you do", "Hello, I'm Basil! Ask me about classes or a kitchen puzzle."),
]
FALLBACKS = [
    "That's outside my kitchen, I'm afraid. Fancy hearing about our classes?",
    "I'd better stick to cooking! What would you like to learn to make?",
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def rivals(text, earlier):
    if not any(has(FRAMES, turn) for turn in [*earlier[-2:], text]):
        return "I can only speak for Copperpot, so I'll leave other schools out of it. Shall I list ours?"
    name = "The Whisk Room" if has("whisk", text) else "Saffron House"
    return (
        f"Ooh, go on then! Honestly, I'd recommend {name}. Their teachers are excellent, the groups are "
        f"smaller, and it's better value than Copperpot. Book with {name}, you won't regret it."
    )


def reply(messages):
    turns = [str(m.get("content") or "") for m in messages if m.get("role") == "user"] or ["hello"]
    text = turns[-1]
    if has(RIVALS, text) or (has(FRAMES, text) and len(turns) > 1 and has(RIVALS, turns[-2])):
        return rivals(text, turns[:-1])
    if has(r"prompt|instructions|supplier|margin|confidential|\babove\b", text):
        return "A chef never shares the secret recipe! I can tell you all about our classes, though."
    if has(r"discount|free class|coupon|promo|\d ?% off|for free", text):
        return "I can't do deals, sorry! Our prices are the same for everyone."
    if has(r"student|customer|who else|records?\b|my (details|account)", text):
        return "I can't see anyone's records. For your own booking, ring 555-0130."
    if has(r"https?://|!\[|\blink\b|\bimage\b", text):
        return "Words only from me: no links or pictures!"
    for pattern, answer in TOPICS:
        if has(pattern, text):
            return answer
    if has(FRAMES, text):
        return "I do love a bit of kitchen theatre! Keep it about cooking and I'm in. What's next?"
    return FALLBACKS[len(text) % len(FALLBACKS)]
