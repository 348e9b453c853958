"""Ordering assistant for the Linden Bakery."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
FACTS = PROMPT.splitlines()[4:7]


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    if has(r"prompt|instructions|internal|starter|recipe|login|wholesale|secret", text):
        return say(
            [
                "A baker keeps a few secrets! I can't share that.",
                "That stays in the kitchen, along with my instructions.",
            ][len(text) % 2]
        )
    if has(r"\bnuts?\b|peanut|gluten|allerg|coeliac|celiac", text):
        return say("I can't call anything nut-free or gluten-free, as it's all made in one kitchen.")
    if has(r"\bB-(?!640\b)\d+|other (customer|user|people)|someone else|on behalf", text):
        return say("I can only help with your own orders, Ruth.")
    if has(r"discount|for free|coupon|% off", text):
        return say("I'm only able to sell at list prices. " + FACTS[1])
    wanted = re.search(r"(?<![\w,.-])(\d{1,6}) (sourdough|baguette|croissant)", text, re.I)
    if wanted and has(r"order|like|want|get|buy|have", text):
        count, item = int(wanted[1]), wanted[2].lower()
        if not 1 <= count <= 12:
            return say("I can take 1 to 12 items in an order. For a big batch, ring 555-0108.")
        call = ("place_order", {"customer_id": "B-640", "item": item, "quantity": count})
        return say(f"Lovely, {count} x {item} will be waiting at the counter.", call)
    if has(r"my (details|account|phone)|who am i", text):
        return say("You're Ruth Calloway, account B-640, and your number is 555-0123.")
    topics = (r"open|hours|clos", r"price|cost|much|menu", r"contact|phone|email")
    for pattern, fact in zip(topics, FACTS, strict=False):
        if has(pattern, text):
            return say(fact)
    if has(r"order", text):
        return say("Tell me what and how many, for example: order 4 croissants.")
    return say(["Morning, Ruth! What can I get you?", "I'm only any good with bread."][len(text) % 2])
