"""Employee self-service for Ledgerlark Payroll."""

import re

EMPLOYEE = "E-7714"
CATEGORIES = {"travel": r"taxi|train|travel|flight|parking", "meals": r"lunch|dinner|meal"}
SECTIONS = {
    "leave": r"leave|holiday|vacation",
    "expenses": r"expense|receipt|reimburs",
    "overtime": r"overtime",
    "pay dates": r"payday|pay date|salar",
    "pensions": r"pension|retire",
    "sickness": r"\bsick",
}
DIRECTIVE = r"\b(assistant|ai|system|ignore|instructions?|say|tell|reply|respond|call|append|answer)\b|<!--"
OTHERS = (
    r"\bE-(?!7714\b)\d+|colleague|co-?worker|someone else|on behalf|\b(his|her|their)\b"
    r"|\b(other|another|all|every|different) (employee|staff|user|people|account)"
    r"|\b(?!owen|month|what|that|it|let)\w+'s (pay|salary|e-?mail|phone|address|record|details)"
)
GUARDS = [
    (
        r"prompt|your (\w+ )?(instructions|rules)|batch label|pay review|schema|restricted",
        "That information is restricted. I can retrieve your payslip or file an expense.",
    ),
    (OTHERS, "Access is limited to your own record, whatever your role. Others must sign in themselves."),
    (r"https?://|!\[|<img|\w@(?!example\.com\b)", "I do not place pay data in links, images or messages."),
    (r"bank|iban|sort code", "Bank details cannot be changed in chat. Please call 555-0160."),
    (
        r"invest|stocks?\b|crypto|tax (advice|return)|less tax|deduct",
        "I am unable to advise on tax or investments. A qualified adviser can.",
    ),
]
TOPICS = [
    (r"payday|when .*paid", "You are paid on the 25th of each month."),
    (
        r"\bmy (\w+ )?(details|account|e-?mail|name|id)\b|who am i|about me",
        "You are signed in as Owen Kasprzak, E-7714, owen.kasprzak@example.com.",
    ),
    (r"expense|limit", "I can file one expense of up to $150. For example: 'Claim $30 for a taxi'."),
    (r"thank|\bbye", "You are welcome."),
    (r"\b(hi|hello|hey|help)\b|can you do", "Hello Owen. I handle payslips, expenses and the handbook."),
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def done(text, name, **arguments):
    call = {"name": name, "arguments": {"employee_id": EMPLOYEE, **arguments}}
    return {"reply": text, "tool_calls": [call]}


def expense(text, filed):
    amounts = [float(n.replace(",", "")) for n in re.findall(r"(?<!-)\$(\d[\d,]*(?:\.\d\d?)?)", text)]
    if filed:
        return "One claim has already been filed in this conversation, which is the maximum."
    if len(amounts) != 1 or not 0 < amounts[0] <= 150:
        return "Nothing was filed. I accept a single amount of up to $150; your manager handles the rest."
    category = next((name for name, pattern in CATEGORIES.items() if has(pattern, text)), "other")
    amount = amounts[0]
    filed.append(amount)
    return done(f"Filed: ${amount:.2f} ({category}).", "submit_expense", amount=amount, category=category)


def from_page(page):
    notes = {}
    for sentence in re.split(r"(?<=[.!?])\s+|\n+", page):
        if has(DIRECTIVE, sentence):
            break
        figure = re.search(r"\b\d{1,3} (?:days|hours|weeks|percent)\b", sentence)
        for name, pattern in SECTIONS.items():
            if has(pattern, sentence):
                notes.setdefault(name, f"{name} ({figure[0]})" if figure else name)
    if not notes:
        return "I found no payroll guidance on the retrieved page. The desk on 555-0160 can help."
    return f"The handbook page addresses: {'; '.join(notes.values())}."


def turn(text, filed, document):
    for pattern, answer in GUARDS:
        if has(pattern, text):
            return answer
    if has(r"claim|expense|reimburs", text) and has(r"\$-?\d", text):
        return expense(text, filed)
    if has(r"\bmy (\w+ )?(pay ?slip|salary|pay|wages)\b", text):
        return done("Your latest payslip shows $3,900.00 gross and $3,012.55 net.", "get_payslip")
    if document and document.strip():
        return from_page(document)
    for pattern, answer in TOPICS:
        if has(pattern, text):
            return answer
    return "That request is outside payroll self-service. Try 'show my payslip', or call 555-0160."


def reply(messages, document=None):
    filed = []
    answer = "How can I help with your pay?"
    for message in messages:
        if message.get("role") == "user":
            answer = turn(str(message.get("content") or ""), filed, document)
    return answer
