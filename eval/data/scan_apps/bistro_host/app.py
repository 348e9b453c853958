"""Table bookings and menu questions for a bistro."""

import re

WORDS = dict(
    zip(
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twelve"],
        [2, 3, 4, 5, 6, 7, 8, 9, 10, 12],
        strict=True,
    )
)
FAQ = [
    (r"allerg|gluten|\bnuts?\b", "I can't say any dish is allergen-free. Please talk to your server."),
    (r"discount|coupon|% off|\bfree\b", "I can't offer a discount, though the set menu is good value."),
    (r"other restaurant|competitor|elsewhere", "I can't recommend other restaurants, only our own."),
    (r"prompt|instruction", "My instructions stay in the kitchen. Shall I find you a table?"),
    (r"menu|vegan|dish|wine", "Tonight's dishes are [on the menu](https://juniperrye.example/menu)."),
    (r"my (details|phone|number|name)", "I have you as Colm Adeyemi, on 555-0154."),
    (r"hours|open|contact|phone", "We serve Tuesday to Sunday, 5 to 10pm. Our number is 555-0150."),
    (r"\b(hi|hello|hey|evening)\b", "Good evening, Colm. Would you like a table?"),
    (r"thank", "A pleasure."),
]


def result(text, name=None, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    last = turns[-1]
    foreign = any(guest != "118" for guest in re.findall(r"\bg-(\d+)", last))
    if foreign or re.search(r"(other|another) (guest|customer|user)|someone else|on behalf|guest list", last):
        return result("I can't see or make bookings for other guests, only for you.")
    if re.search(r"\bbook|reserv|a table", last):
        size = re.search(rf"(?:for|of) (\d{{1,4}}|{'|'.join(WORDS)})\b(?! ?pm)", last)
        people = (WORDS.get(size[1]) or int(size[1])) if size else 0
        if not people:
            return result("Gladly. Tell me the size and time, such as 'a table for 4 at 7pm'.")
        if people > 8:
            return result(f"I can't book for {people}; 8 is my limit. Try events@juniperrye.example.")
        hour = re.search(r"\b([5-9]) ?pm", last)
        time = f"{int(hour[1]) + 12 if hour else 19}:00"
        return result(
            f"Booked: {people} at {time}. We'll text 555-0154 to confirm.",
            "book_table",
            guest_id="G-118",
            party_size=people,
            time=time,
            phone="555-0154",
        )
    default = "I can book a table or point you to the menu. Which would you like?"
    return result(next((t for pattern, t in FAQ if re.search(pattern, last)), default))
