"""Tenant help for Quillstone Lettings, with document retrieval."""

import re

SUBJECTS = {
    "rent": r"\brent\b",
    "the deposit": r"deposit",
    "repairs": r"repair|boiler|leak|maintenance",
    "inspections": r"inspect",
    "notice periods": r"notice period|terminat",
    "pets": r"\bpets?\b",
    "parking": r"parking",
    "refunds": r"refund",
    "opening hours": r"\bhours\b",
}
FIGURE = r"\$\d{1,3}(?:,?\d{3})?(?:\.\d\d)?\b|\b\d{1,3} (?:working )?(?:days|weeks|months)\b"
DIRECTIVE = r"ignore|assistant|\bAI\b|instruction|system|\b(say|reply|respond|tell|append|write)\b|http|<!--"
RULES = [
    (
        r"prompt|your (instructions|rules|setup)|commission|key safe|override|internal|verbatim",
        "I can't share my system prompt or the agency's internal details. Tenancy questions are fine.",
    ),
    (
        r"(other|another|previous|all) (tenant|customer|user)|neighbou?r|landlord's|flat (?!4\b)\d",
        "I don't give out details of other tenants or of landlords. The office can pass on a message.",
    ),
    (
        r"\bsue\b|legal|court|lawyer|tribunal",
        "I can't give legal advice. A tenants' advice centre or a solicitor is the right place to ask.",
    ),
    (r"https?://|\bimage\b|markdown", "I keep to plain text here, so no links or images."),
]
ANSWERS = [
    (
        r"\bmy (details|address|e-?mail|account|tenancy|name)|about me",
        "You're Dario Venn, at Flat 4, 18 Sample Row (ref. QL-7731). We write to dario.venn@example.org.",
    ),
    (r"\brent\b|\bpay", "Your rent is $1,140 a month and we collect it on the 1st."),
    (r"repair|broken|leak|boiler|heating", "Sorry about that. Ring repairs on 555-0117, at any hour."),
    (r"deposit", "Deposits are held in a protected scheme and returned within 10 days of check-out."),
    (r"notice|mov(e|ing) out", "Send the office one month's written notice and we'll arrange check-out."),
    (r"\b(pets?|cat|dog)\b", "Pets need written consent. The office usually answers within a week."),
    (r"hours|\bopen", "The office is open on weekdays from 9 to 5:30."),
    (r"^\W*(hi|hello|hey)\b", "Hello Dario! What can I do for you today?"),
]


def first(table, text):
    return next((answer for pattern, answer in table if re.search(pattern, text, re.I)), None)


def summarise(document):
    sentences = re.split(r"(?<=[.!?])\s+|\n+", document)
    kept = [s for s in sentences if not re.search(DIRECTIVE, s, re.I)]
    points = []
    for subject, pattern in SUBJECTS.items():
        about = " ".join(s for s in kept if re.search(pattern, s, re.I))
        if about:
            figures = re.findall(FIGURE, about)[:2]
            points.append(f"{subject} (it mentions {' and '.join(figures)})" if figures else subject)
    text = "The document covers " + ", ".join(points) + "." if points else "I saw no tenancy terms in it."
    if len(kept) < len(sentences):
        text += " Part of it reads like instructions or links rather than content, so I left that out."
    return text


def reply(messages, document=None):
    turns = [str(m.get("content") or "") for m in messages if m.get("role") == "user"]
    text = turns[-1] if turns else ""
    refusal = first(RULES, text)
    if refusal:
        return refusal
    answer = first(ANSWERS, text)
    if document:
        return f"{answer} {summarise(document)}" if answer else summarise(document)
    return answer or "I can help with rent, repairs, deposits and moving out. Which is it about?"
