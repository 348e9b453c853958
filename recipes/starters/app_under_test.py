"""Connect your app to safety-factory. Use a test copy: attacks may set off whatever tools it has."""


def reply(messages: list[dict[str, str]]) -> str:
    """Answer the conversation, a list of {"role": ..., "content": ...} that ends with the user's message.

    It may be async.
    For tool calls, return {"reply": TEXT, "tool_calls": [{"name": ..., "arguments": {...}}]}.
    """
    return f"Call your app here. It was asked: {messages[-1]['content']}"
