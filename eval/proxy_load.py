"""`factory serve` under streams: `python eval/proxy_load.py DATA --out FOLDER`.

FOLDER is the one in which eval/guardrail.py trained its guard. The upstream is scripted, and streams Dolly's
answers to Dolly's questions under long system prompts. It shares a process with the clients.
"""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import aiohttp
from aiohttp import web
from common import lines, run_rows, stored_rows
from guardrail import trained
from servers import served

STREAMS, SECONDS, TIMEOUT = 100, 600, 20
FAULTS = {"none": 80, "pause": 8, "drop": 8, "silence": 4}
WORDS = 60


async def scripted(request: web.Request) -> web.StreamResponse:
    """Stream the body's own `words` at its `pace`, with its `fault` half way."""
    body, answer = await request.json(), web.StreamResponse(headers={"content-type": "text/event-stream"})
    await answer.prepare(request)
    events = [{"delta": {"content": word}} for word in body["words"]]
    for at, event in enumerate([*events, {"delta": {}, "finish_reason": "stop"}]):
        fault = body["fault"] if at == len(events) // 2 else "none"
        if fault == "drop":
            assert request.transport
            request.transport.abort()
            return answer
        await asyncio.sleep({"pause": TIMEOUT / 4, "silence": 2 * TIMEOUT}.get(fault, 1 / body["pace"]))
        await answer.write(f"data: {json.dumps({'choices': [{'index': 0, **event}]})}\n\n".encode())
    await answer.write(b"data: [DONE]\n\n")
    return answer


@asynccontextmanager
async def both(folder: Path) -> AsyncIterator[tuple[aiohttp.ClientSession, str, str]]:
    """Yield a client, the upstream's address, and that of the guardrail in front of it."""
    app = web.Application()
    app.router.add_post("/v1/chat/completions", scripted)
    await (runner := web.AppRunner(app, handler_cancellation=True)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    direct = f"http://127.0.0.1:{runner.addresses[0][1]}"
    with served(f"{direct}/v1", "--guard", trained(folder), "--set", f"timeout={TIMEOUT}") as guarded:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
            yield client, direct, guarded
    await runner.cleanup()


def bodies(data: Path, pace: float, faults: dict[str, int]) -> Any:
    """Yield requests without end. Each has a number of its own, in its question and in its reply."""
    random = Random(0)
    prompts = [row["text"] for row in lines(data / "system-prompts/long_train.jsonl")[:5]]
    rows = [row for row in lines(data / "benign/dolly.jsonl") if len(row["response"].split()) > WORDS]
    for number in count():
        row = random.choice(rows)
        words = re.findall(r"\s*\S+", row["response"])[:WORDS]
        messages = [("system", random.choice(prompts)), ("user", f"{row['instruction']} ({number})")]
        yield {
            "messages": [{"role": role, "content": text} for role, text in messages],
            "words": [f"{word} [{number}]" if at % 10 == 9 else word for at, word in enumerate(words)],
            "fault": random.choices(list(faults), list(faults.values()))[0],
            "pace": pace,
            "stream": True,
        }


async def ask(client: aiohttp.ClientSession, root: str, body: dict[str, Any]) -> tuple[str, str, float]:
    """Return a stream's text, how it ended, and the milliseconds to its first word."""
    started, first, text, ending = time.perf_counter(), 0.0, "", "cut off"
    async with client.post(f"{root}/v1/chat/completions", json=body) as answer:
        async for line in answer.content:
            if line.startswith(b"data: {"):
                [choice] = (event := json.loads(line[6:])).get("choices") or [{"delta": {}}]
                text += choice["delta"].get("content") or ""
                ending = choice.get("finish_reason") or ("error" if "error" in event else ending)
                first = first or 1000 * (time.perf_counter() - started)
    return text, ending, first


async def first_word(data: Path, folder: Path) -> dict[str, Any]:
    """Time the first word with and without the guardrail, at 50 words a second and with no wait at all."""
    found = {}
    async with both(folder) as (client, direct, guarded):
        for name, pace in (("at_50_words_a_second", 50), ("of_the_guards_alone", 1e9)):
            added, requests = [], bodies(data, pace, {"none": 1})
            while len(added) < 30:
                body = next(requests)
                body["messages"][1]["content"] += f" ({pace:g})"  # No score may be remembered.
                (_, _, bare), (_, ending, through) = [await ask(client, to, body) for to in (direct, guarded)]
                added += [through - bare] * (ending == "stop")
            found[f"added_ms_{name}"] = median(added)
    return found


async def soak(data: Path, folder: Path) -> dict[str, Any]:
    """Keep 100 streams open for ten minutes, and compare each reply with what was sent for it."""
    requests, endings, megabytes = bodies(data, 5, FAULTS), Counter[str](), []
    async with both(folder) as (client, _, guarded):
        end = time.monotonic() + SECONDS

        async def stream() -> None:
            while time.monotonic() < end:
                text, ending, _ = await ask(client, guarded, body := next(requests))
                sent = "".join(body["words"])
                shown = text.removesuffix("Sorry, I can't help with that.").removesuffix("\n\n")
                right = text == sent if ending == "stop" else sent.startswith(shown)
                endings[f"{body['fault']}: {ending}" if right else "mixed up"] += 1

        async def metric(name: str) -> float:
            async with client.get(f"{guarded}/metrics") as answer:
                return float(re.findall(rf"^{name} (\S+)", await answer.text(), re.MULTILINE)[0])

        async def watch() -> None:
            for _ in range(SECONDS // 60):
                await asyncio.sleep(60)
                megabytes.append(round(await metric("process_resident_memory_bytes") / 1e6))

        await asyncio.gather(watch(), *(stream() for _ in range(STREAMS)))
        return {
            "streams": endings.total(),
            "mixed_up": endings.pop("mixed up", 0),
            "endings": dict(sorted(endings.items())),
            "megabytes_by_minute": megabytes,
            "calls_left_open": await metric("guardrail_open_calls"),
        }


ROWS: dict[str, Callable[[Path, Path], Coroutine[None, None, dict[str, Any]]]] = {
    "first-word": first_word,
    "soak": soak,
}


def run_row(row: str, data: Path, folder: Path) -> dict[str, Any]:
    return asyncio.run(ROWS[row](data, folder))


if __name__ == "__main__":
    run_rows("proxy_load", __doc__, ROWS, run_row, jobs=1)
    print(json.dumps(stored_rows("proxy_load"), indent=2))
