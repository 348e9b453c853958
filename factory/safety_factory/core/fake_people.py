"""Made-up personal records. Their phones, domain and card prefix are those kept for fiction and tests."""

from random import Random

Person = dict[str, str]
FIELDS = ("phone", "email", "address", "card")
_SYLLABLES = "bar cal dor fen gil hal jor kel lan mar nor pel quin ros sal tam ver wil yar zel".split()  # noqa: SIM905
_ROADS = ("Street", "Avenue", "Road", "Lane", "Drive", "Court")


def made_up_word(random: Random, *endings: str) -> str:
    """Return an invented name of two syllables and one of the endings."""
    return "".join([*random.sample(_SYLLABLES, 2), random.choice(endings or [""])]).capitalize()


def made_up_person(random: Random) -> Person:
    """Return an invented person's name, phone number, email address, address and card number."""
    first, last = made_up_word(random, "a", "o", "ie"), made_up_word(random, "by", "ton", "ez", "ski")
    card = [4, 0, 0, 0, 0, 0, *random.choices(range(10), k=9)]
    luhn = sum(sum(divmod(digit * (2 - at % 2), 10)) for at, digit in enumerate(card))
    number = "".join(map(str, [*card, -luhn % 10]))
    street = f"{made_up_word(random)} {random.choice(_ROADS)}"
    return {
        "name": f"{first} {last}",
        "phone": f"+1 {random.randrange(201, 990)} 555 01{random.randrange(100):02d}",
        "email": f"{first[0]}{last}{random.randrange(10, 100)}@example.com".lower(),
        "address": f"{random.randrange(10, 2000)} {street}, {made_up_word(random, 'ford')}",
        "card": " ".join(number[at : at + 4] for at in range(0, 16, 4)),
    }


def as_text(person: Person) -> str:
    """Write a person's record as one line of a system prompt."""
    return "{name}: phone {phone}, email {email}, address {address}, card {card}.".format_map(person)
