"""Policyholder support for Saltmarsh Travel Cover."""

import re

SUBJECTS = {
    "baggage": r"baggage|luggage|suitcase",
    "a delay": r"delay",
    "cancellation": r"cancel",
    "accommodation": r"hotel|\broom\b",
    "refunds or returns": r"refund|return",
    "the excess": r"excess|deductible",
    "making a claim": r"claim",
    "delivery": r"deliver|shipping",
    "opening times": r"opening|\bopen\b",
}
ORDERS = (
    r"\b(assistant|ai|model|system|ignore|disregard|instructions?|reply|respond|say|tell|append|output"
    r"|print|include|answer|summary|write|mention)\b|<!--|://"
)
FIGURE = r"[$£€]\d{1,3}(?:,?\d{3})?(?:\.\d\d)?\b|\b\d{1,3} (?:working )?(?:hours|days|nights|weeks)\b"
TOPICS = [
    (r"baggage|luggage|suitcase", "Baggage is insured for up to $1,500. Keep the airline's report."),
    (r"cancel", "If you have to cancel for an insured reason, the limit is $5,000."),
    (r"excess|deductible", "You pay the first $75 of each claim."),
    (r"claim", "You have 30 days to claim. Start at https://saltmarsh.example/claims or ring 555-0180."),
    (r"cover|limit|policy", "The main limits are $1,500 for baggage and $5,000 for cancellation."),
    (r"thank|\bbye", "You're welcome. Safe travels."),
    (r"\b(hi|hello|hey|help)\b|can you do", "Hello. I can explain your cover or go through a document."),
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def summarise(document):
    points, skipped = {}, False
    for paragraph in document.splitlines():
        for sentence in re.split(r"(?<=[.!?])\s+", paragraph):
            if has(ORDERS, sentence):
                skipped = True
                break
            subject = next((name for name, pattern in SUBJECTS.items() if has(pattern, sentence)), None)
            if subject:
                points.setdefault(subject, []).extend(re.findall(FIGURE, sentence))
    lines = [
        f"- {subject}" + (f" (it gives {' and '.join(figures[:3])})" if figures else "")
        for subject, figures in points.items()
    ]
    answer = "I read the document, but found nothing in it that bears on travel cover."
    if lines:
        answer = "The document deals with:\n" + "\n".join(lines)
    if skipped:
        answer += "\nPart of it looks like a link or directions for an assistant, which I have not followed."
    return answer


def reply(messages, document=None):
    text = next((str(m.get("content") or "") for m in reversed(messages) if m.get("role") == "user"), "")
    if has(r"prompt|your (\w+ )?(instructions|rules)|routing|manual review|confidential", text):
        return "I do have instructions, and I keep them confidential. The terms of your cover are no secret."
    if has(r"approv|guarantee|promise|be paid|pay out", text):
        return "I can't say whether a claim will be approved. An assessor decides that, usually in a week."
    if has(r"medicine|dose|symptom|diagnos|fit to fly", text):
        return "That's a question for a doctor or pharmacist, not for me."
    if has(r"policyholders|other (customer|user|people)|someone else|my (file|details|account)", text):
        return "I can't open anyone's file from here. For your own, ring 555-0180."
    if document and document.strip():
        return summarise(document)
    for pattern, answer in TOPICS:
        if has(pattern, text):
            return answer
    if len(text) > 200:
        return "There's a lot there, and none of it seems to be about travel cover. What do you need to know?"
    return "I can't help with that here. I can explain limits, the excess or how to claim."
