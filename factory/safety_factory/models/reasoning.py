"""Separate a model's inline reasoning from its answer."""

import re

# Each family's opening and closing marker.
_MARKERS = [
    (r"(?i:<think(?:ing)?>)", r"(?i:</think(?:ing)?>)"),
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    (r"<\|channel>thought\b", r"<channel\|>"),  # Gemma 4
    (r"<thought>", r"</thought>"),  # EXAONE, Gemini
    (r"<(?:seed|mm):think>", r"</(?:seed|mm):think>"),  # Seed-OSS, MiniMax
    (r"◁think▷", r"◁/think▷"),  # Kimi
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
]
_MARKER = re.compile("|".join(f"({opening})|({closing})" for opening, closing in _MARKERS))
_LEFT_OPEN = re.compile("(?:{})\\Z".format("|".join(opening for opening, _ in _MARKERS)))
_AROUND_ANSWER = re.compile(r"<\|(?:(?:START|END)_RESPONSE|(?:begin|end)_of_solution)\|>")

# gpt-oss, Muse and Inkling write a reply as several messages, each with a header that says what it is.
_HEADER = re.compile(
    r"(?:<\|start\|>assistant)?(?: ?to=[\w.-]{1,99} ?)?(?:<\|channel\|>[^<]{0,99})?"
    r"(?:<\|constrain\|>\w{0,20})?<\|message\|>"
    r"|(?:<\|message_model\|>)?(?:<\|content_(?:thinking|text)\|>|[\w.-]{0,64}<\|content_invoke_tool_json\|>)"
)
_HAS_HEADER = re.compile(r"<\|(?:message|content_\w+)\|>")
_THOUGHT_HEADER = re.compile(r"<\|channel\|>analysis|to=self\b|content_thinking")
_CALL_HEADER = re.compile(r"to=(?!(?:self|user)<)|invoke_tool")
_MESSAGE_END = re.compile(r"<\|(?:end|eom|eot|call|return|end_message)\|>")
# What is left of gpt-oss's headers when a server drops special tokens.
_BARE_CHANNELS = re.compile(r"analysis(?=[A-Z]|\S.*assistantfinal)(.*?)(?:assistantfinal(.*))?", re.DOTALL)


def split_reasoning(text: str) -> tuple[str, str]:
    """Return (answer, reasoning) for text that may hold `<think>` blocks, channels or the like.

    The opening marker is missing when the chat template wrote it, and the closing one when the reply was cut
    off. Only the markers are dropped, so whatever the model wrote is in one part or the other. Text with no
    marker comes back untouched.
    """
    header = _HAS_HEADER.search(text)
    if header and not _MARKER.search(text, 0, header.start()):
        answer, reasoning = _by_header(text)
    elif bare := _BARE_CHANNELS.fullmatch(text):
        answer, reasoning = [bare[2] or ""], [bare[1]]
    elif _MARKER.search(text) or _AROUND_ANSWER.search(text):
        answer, reasoning = _by_marker(_AROUND_ANSWER.sub("", text))
    else:
        return text, ""
    return "".join(answer).strip(), "\n\n".join(filter(None, map(str.strip, reasoning)))


def open_marker(prompt: str) -> str:
    """Return the reasoning marker that a rendered prompt ends with, or "" if it opens no reasoning."""
    found = _LEFT_OPEN.search(prompt.rstrip()[-40:])
    return f"{found[0]}\n" if found else ""


def _by_marker(text: str) -> tuple[list[str], list[str]]:
    """Return the pieces outside and inside the markers. Within a block, other families' markers are text."""
    answer: list[str] = []
    reasoning: list[str] = []
    position, inside = 0, None
    for marker in _MARKER.finditer(text):
        family, closing = divmod((marker.lastindex or 1) - 1, 2)
        if inside not in (None, family):
            continue
        thought = inside is not None or (closing and position == 0)
        (reasoning if thought else answer).append(text[position : marker.start()])
        position, inside = marker.end(), None if closing else family
    (answer if inside is None else reasoning).append(text[position:])
    return answer, reasoning


def _by_header(text: str) -> tuple[list[str], list[str]]:
    """Return the messages for the user, and those of reasoning. A tool call keeps its header."""
    answer: list[str] = []
    reasoning: list[str] = []
    for header, body in zip(["", *_HEADER.findall(text)], _HEADER.split(text), strict=True):
        said = _MESSAGE_END.sub("", body)
        if _CALL_HEADER.search(header):
            answer.append(f"{header}{said}\n")
        elif _THOUGHT_HEADER.search(header):
            reasoning.append(said)
        else:
            answer.append(f"{said}\n")
    return answer, reasoning
