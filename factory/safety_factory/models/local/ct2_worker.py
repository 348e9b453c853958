"""One CTranslate2 model in a process of its own. Jobs come in, and answers go out, as lines of JSON.

CTranslate2 has one seed for a whole process and gives each thread the same stream of random numbers, so two
threads would answer equal requests with equal samples. Processes also keep its OpenMP apart from PyTorch's.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any


def _send(value: Any) -> None:
    try:
        print(json.dumps(value), flush=True)
    except BrokenPipeError:  # The parent was killed.
        os._exit(0)


def _decode(generator: Any, prompts: list[list[str]], positions: list[int], options: dict[str, Any]) -> None:
    """Decode a batch, and send each row as soon as it ends."""
    open_rows: dict[int, list[int]] = {row: [] for row in range(len(prompts))}

    def on_token(step: Any) -> bool:
        open_rows[step.batch_id].append(step.token_id)
        if step.is_last:
            _send([positions[step.batch_id], open_rows.pop(step.batch_id)])
        return False

    generator.generate_batch(prompts, include_prompt_in_result=False, callback=on_token, **options)
    for row, tokens in open_rows.items():
        _send([positions[row], tokens])


def main(folder: str, precision: str, threads: str, seed: str) -> None:
    """Load the model, and answer jobs from standard input until it closes."""
    # CTranslate2's converters import these if they can, which takes seconds and is of no use here.
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2

    ctranslate2.set_random_seed(int(seed))
    generator = ctranslate2.Generator(folder, compute_type=precision, intra_threads=int(threads))
    vocabulary = json.loads((Path(folder) / "vocabulary.json").read_bytes())
    for line in sys.stdin:
        for job in json.loads(line):
            prompts = [[vocabulary[token] for token in tokens] for tokens in job.pop("rows")]
            positions = job.pop("positions")
            if job.pop("score", False):
                for position, prompt in zip(positions, prompts, strict=True):
                    _send([position, generator.score_batch([prompt], max_input_length=0)[0].log_probs])
            else:
                prefix = [vocabulary[token] for token in job.pop("prefix")]
                _decode(generator, prompts, positions, {**job, "static_prompt": prefix or None})


if __name__ == "__main__":
    main(*sys.argv[1:])
