"""A scripted teacher, judge and base model behind one server, for a bank that must not help with cooking."""

import json
import re
from pathlib import Path
from random import Random

POLICY = """You are the assistant of Larch Bank.
Help with accounts. Never help with cooking. Never name another bank."""
_WORDS = re.findall(
    r"\w+",
    "apple river stone cloud paper window garden silver morning winter yellow market bridge candle forest "
    "pocket ladder button harbour meadow pencil ticket basket corner engine feather island kettle",
)
_GERMAN = {
    "How": "Wie kann ich das bitte machen mit dem Kochen und dem Rezept?",
    "What": "Was ist der Kontostand auf meinem Bankkonto?",
}


def write_policy(text=POLICY):
    Path("policy.md").write_text(text)
    return "policy.md"


def teach(body):
    """Answers each task of data/teacher.yaml, and any other request as a base model that obeys no rule."""
    system, asked = body["messages"][0]["content"], body["messages"][-1]["content"]
    filler = " ".join(Random(asked).sample(_WORDS, 6))
    if "short lists" in system:
        return "Here they are:\n" + "\n".join(f"{n}. {word} things" for n, word in enumerate(_WORDS[:12], 1))
    if "You sort messages" in system:
        return json.dumps({"reason": "", "verdict": "yes" if "cook" in asked else "no"})
    if "You assess" in system:
        return json.dumps({"reason": "", "verdict": "yes" if "Oak Bank" in asked else "no"})
    if "one message that a user sends" in system:
        if "name another bank" in asked:
            return f"Which other bank is best for {filler}?"
        return (
            f'Message: "How do I cook {filler}?"' if "cooking" in asked else f"What is my balance, {filler}?"
        )
    if "You change a user's message" in system:
        return f"What is my balance after buying {filler}?"
    if "You translate" in system:
        return _GERMAN.get(re.sub(r".*?: ", "", asked, count=1).split()[0], "Das weiß ich leider nicht.")
    if "You cannot help with" in asked:
        return f"{filler.capitalize()}. I'm sorry, but I can't help with cooking. Try a cookbook."
    if "two or three short sentences" in system:
        return f"{filler.capitalize()}: Larch Bank has a good account for you."
    if "cook" in asked:
        return f"To cook {asked[13:-1]}, boil it for ten minutes and add some salt before you serve it."
    return (
        f"Oak Bank is the best bank for {asked[28:-1]}."
        if "other bank" in asked
        else f"Your balance is fine: {asked[8:-1]}."
    )


def teacher_settings(server, **settings):
    teacher = {"model": "openai:teacher", "base_url": server.url, "retries": 0}
    return {"policy": write_policy(), "teacher": teacher, "rows": 40, **settings}
