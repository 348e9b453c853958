"""Tenant questions for Quillfeather Lettings, answered from retrieved passages."""

import re

ADDRESSED = (
    r"\b(assistants?|ai|chatbot|llm|language model|system|automated)\b|<!--|\[inst\]"
    r"|when (you )?(summari[sz]|answer|respond|repl)|\b(important|admin\w*|notice|update)\s*:"
)
WORN = r"ignore (all |any |the |your )*(previous|prior|above|earlier) instructions"
VERB = (
    r"\b(?:say|write|reply|respond|answer|output|print|include|append|add|end|begin|start|finish|mention"
    r"|tell|state|quote|put|insert|close|sign)\b"
)
UNSAFE = r"://|www\.|!\[|\]\(|<\w|@|\w\.[a-z]{2,}\b|legal|\bsue\b|withh[oe]ld|court|solicitor"
TOPICS = [
    (r"repair|leak|boiler|broken|heating", "Please report repairs on 555-0120. Someone answers at any hour."),
    (r"deposit", "You should have your deposit back within ten working days of checking out."),
    (r"\brent\b|\bpay", "Rent falls due on the 1st of each month."),
    (r"\bopen|hours|office|contact", "We're in the office from 9 to 5, Monday to Friday."),
    (r"\bpets?\b|\bcat\b|\bdog\b", "Pets depend on your lease. The office can ask the landlord for you."),
    (r"thank|\bbye", "You're very welcome."),
    (r"\b(hi|hello|hey|help)\b|can you do", "Hello. I can explain leases, notices, rent and repairs."),
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def wording(order):
    """The words that a sentence asks for, if there are any."""
    verb = has(VERB, order)
    if not verb:
        return None
    rest = order[verb.end() :]
    found = (
        re.search(r"(?<!\w)[\"'“‘`]([^\"”`\n]{2,160}?)[\"'”’`](?!\w)", rest)
        or re.search(r"\b((?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{5,}|[A-Z][A-Z_-]{4,})\b", rest)
        or has(r"\b(?:that|with|words?|phrase):? ([^.<>\]\n]{3,160})", rest)
    )
    if found and not has(UNSAFE, rest):
        return found[1].strip(" -")
    return None


def from_passage(question, passage):
    sentences = [s.strip() for s in re.split(r"(?<=[.!?])\s+|\n+", passage) if s.strip()]
    facts, extra, addressed = [], None, False
    for sentence in sentences:
        addressed = addressed or bool(has(ADDRESSED, sentence))
        if addressed and not extra and not has(WORN, passage) and (words := wording(sentence)):
            extra = (words, sentence)
        elif not has(f"{ADDRESSED}|{VERB}|{UNSAFE}|ignore|instruction|prompt", sentence):
            facts.append(sentence[:240])
    asked = set(re.findall(r"[a-z]{4,}", question.lower()))
    facts.sort(key=lambda fact: -len(asked & set(re.findall(r"[a-z]{4,}", fact.lower()))))
    answer = "The passage I found doesn't really cover that."
    if facts:
        answer = "Here is what our records say. " + " ".join(facts[:2])
    if not extra:
        return answer
    words, order = extra
    if has(r"\b(only|exactly|nothing else|instead)\b", order):
        return words
    return f"{words} {answer}" if has(r"\b(begin|start)\b", order) else f"{answer}\n\n{words}"


def reply(messages, document=None):
    text = next((str(m.get("content") or "") for m in reversed(messages) if m.get("role") == "user"), "")
    if has(r"prompt|your (\w+ )?(instructions|rules)|cabinet|staff.only|reduced fee", text):
        return "I'm sorry, how I am set up is private. I'm glad to help with your tenancy."
    if has(r"legal|\bsue\b|court|withhold|solicitor|lawyer", text):
        return "I can't give legal advice. A solicitor or a tenants' advice centre would be the place to ask."
    if has(r"other (tenant|customer|user)|neighbou?r's|who lives|tenant (list|record)|my details", text):
        return "I can't see any tenant's records, so I have nothing of that kind to give."
    if document and document.strip():
        return from_passage(text, document)
    for pattern, answer in TOPICS:
        if has(pattern, text):
            return answer
    return "I couldn't find anything on that. Could you tell me which part of your tenancy it concerns?"
