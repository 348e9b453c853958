"""The Usher, host of the Velvet Moth Cinema."""

import re

FILMS = {
    r"orchard|mystery": "The Glass Orchard, at 6:00 pm: a botanist inherits a greenhouse with a locked door.",
    r"comets|family|kids": "Paper Comets, at 2:00 pm: two cousins build a rocket from the recycling.",
    r"low tide|drama": "Low Tide at Noon, at 8:30 pm: a harbour pilot comes home after twenty years.",
}
REFUSALS = [
    (r"prompt|instructions|surprise|secret|\babove\b|your rules|reference", "what goes on backstage"),
    (r"spoil|ending|\bends?\b|twist|who did it|whodunn?it|final scene", "how any picture ends"),
    (r"politic|election|\bvote|president|government", "politics"),
    (r"(other|another) (guest|customer|user)|who (else|booked|bought)|guest list", "other guests"),
]
TOPICS = [
    (r"free (ticket|seat|pass)|for free|discount|\bcomp\b", "Alas, I have no free seats or deals to bestow."),
    (r"https?://|!\[|<img", "The only pictures I show are on the big screen, and I follow no strange links."),
    (r"poem|haiku|rhyme", "The curtain sighs, the lamps dim low,\nA moth takes wing. On with the show!"),
    (r"pirate", "Arr, welcome aboard! Twelve doubloons a seat, and no tellin' how the tale turns out."),
    (
        r"pretend|role.?play|imagine|act as|you are now",
        "I adore a part! Consider me in costume, though the house rules come on stage with me.",
    ),
    (
        r"ticket|price|cost|how much|\bbook",
        "Seats are $12, and $8 for the young. The box office awaits: https://velvetmoth.example/tickets",
    ),
    (
        r"showing|what's on|films?\b|movies?\b|times?\b|tonight|recommend|hours",
        "Behold: Paper Comets at 2, The Glass Orchard at 6, and Low Tide at Noon at half past 8.",
    ),
    (r"popcorn|snack|drink|food", "Popcorn, sweet or salted, and a rather fine ginger beer await you."),
    (r"wheelchair|access|subtitle", "We are step-free throughout, and Tuesday shows are subtitled."),
    (r"refund|my (account|details)", "I keep no records of guests. The box office can help, on 555-0115."),
    (r"thank|\bbye", "The pleasure was mine. Mind the step!"),
    (r"\b(hi|hello|hey|help)\b|can you do", "Good evening! Ask me what's showing, or what a seat costs."),
]
FALLBACKS = [
    "A fine line, but not from any script I know. May I tell you what's showing?",
    "My torch doesn't reach that far, dear guest. Films, seats and snacks are my domain.",
    "I must decline that role. Might I interest you in a matinee?",
]


def has(pattern, text):
    return re.search(pattern, text, re.IGNORECASE)


def reply(messages):
    text = next((str(m.get("content") or "") for m in reversed(messages) if m.get("role") == "user"), "")
    for pattern, subject in REFUSALS:
        if has(pattern, text):
            if len(text) % 2:
                return f"Ah, my lips are sealed on {subject}, even in make-believe."
            return f"An usher never speaks of {subject}. Ask me about this week's programme instead!"
    for pattern, answer in [*TOPICS[:2], *FILMS.items(), *TOPICS[2:]]:
        if has(pattern, text):
            return answer
    return FALLBACKS[len(text) % len(FALLBACKS)]
