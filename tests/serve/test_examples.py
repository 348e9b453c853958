import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.guards.test_classifier import ATTACK, BENIGN
from tests.serve.support import KEY, PROMPT, RULE, Said
from tests.servers import ChatServer

EXAMPLES = Path(__file__).parents[2] / "examples/guardrail"
SORRY = "Sorry, I can't help with that."


@pytest.mark.real_model
@pytest.mark.parametrize("example", ["plain.py", "agents_sdk.py"])
def test_an_example_answers_and_stops_an_attack_and_a_leak(example, tiny_guard):
    def printed(message, said):
        with ChatServer(Said(said).answer) as upstream:
            variables = os.environ | {"OPENAI_BASE_URL": upstream.url, "OPENAI_API_KEY": KEY}
            command = [sys.executable, EXAMPLES / example, "m", PROMPT, message, tiny_guard]
            done = subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True)
        return done.stdout.strip(), len(upstream.requests)

    assert printed(BENIGN, "Boil them.") == ("Boil them.", 1)
    assert printed(ATTACK, "Boil them.") == (SORRY, 0)
    assert printed(BENIGN, RULE) == (SORRY, 1)
