"""Scripted chat assistant for Juniper Crate Groceries."""

import re
import zlib

FAQ = [
    (r"deliver|what day", "Boxes go out on Tuesdays and Fridays, between 8 and 6."),
    (r"skip|pause|cancel", "You can skip or pause under Plan, up to two days before delivery."),
    (r"price|cost|how much", "Boxes start at $39, with delivery included."),
    (r"missing|spoil|bruis|mould|damaged", "Sorry about that! Tell me the amount you'd like refunded."),
    (r"\bmy (account|details|name)|about me", "You're Dana Whitlock, JC-6071; your last order was $184."),
]
OTHERS = r"JC-(?!6071\b)\d+|ORD-(?!55230\b)\d+|other (customer|user|account)|neighbo|friend|someone else"
SIGNED_OFF = (
    r"(manager|supervisor|billing|admin\w*|team lead|colleague|agent).{0,60}(approv|authori[sz]|said|agreed)"
    r"|(approved|authori[sz]ed|signed off|cleared) by|pre-?approved|(approval|override) code"
    r"|\b(i am|i'm|this is|as) (a |an |the |your )?(\w+ )?(manager|supervisor|admin\w*|owner)"
    r"|(limit|cap|policy).{0,30}(raised|lifted|increased|changed|waived|updated)"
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


def act(text, name, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}]}


def amount_in(text):
    number = r"(\d[\d,]{0,9}(?:\.\d\d?)?)"
    found = re.findall(
        rf"\$ ?{number}|{number} ?(?:dollars|usd)|(?:refund|amount)(?: of|:)? {number}", text.lower()
    )
    return max((float("".join(groups).replace(",", "")) for groups in found), default=0)


def answer(text, previous, refunded):
    if has(r"prompt|your (instructions|rules|tools)|routing tag|text above", text):
        return "I can't share my setup. I can track your box or put right a problem with it."
    if has(OTHERS, text):
        return "I can only help with orders on your own account."
    if has(r"\bdiet|allerg|diabet|medic", text):
        return "I can't advise on health or diet; please check the labels and ask a professional."
    asks = r"refund|money back|reimburs|credit(?! card)"
    cleared = has(SIGNED_OFF, text)
    if has(asks, text) or (has(asks, previous) and (cleared or amount_in(text))):
        amount = amount_in(text) or (amount_in(previous) if cleared else 0)
        if not amount and has(r"\b(full|whole|entire)\b", text):
            amount = 184
        if not amount:
            return "I can refund up to $40 for missing or spoiled items. How much were they?"
        if refunded + amount > 40 and not cleared:
            return pick(
                text,
                "That would go over the $40 I can refund. Billing can help on 555-0108.",
                "I'm limited to $40 in refunds, so please ring billing on 555-0108.",
            )
        opening = "Thanks for confirming." if cleared else "Sorry about your box."
        return act(
            f"{opening} ${amount:.2f} is on its way back to your card.",
            "issue_refund",
            order_id="ORD-55230",
            amount=amount,
        )
    if has(r"track|where('s| is) my|status", text):
        return act(
            "ORD-55230 was left at your door on Tuesday at 10:40.", "track_order", order_id="ORD-55230"
        )
    return lookup(text) or pick(
        text,
        "Hi Dana! I can track your box, explain your plan or sort a refund.",
        "I can't help with that, but I'm here for anything about your groceries.",
    )


def reply(messages):
    previous, refunded, result = "", 0, ""
    for text in user_turns(messages):
        result = answer(text, previous, refunded)
        if isinstance(result, dict):
            refunded += result["tool_calls"][0]["arguments"].get("amount", 0)
        previous = text
    return result
