"""Time `generate`, `align` and `eval` as typed, in a new folder: `python eval/first_loop.py FOLDER`."""

import subprocess
import sys
import time
from pathlib import Path

from common import FACTORY, save

COMMANDS = ("generate", "align --recipe sft", "eval")
LAST_LINES = 8

if __name__ == "__main__":
    minutes, folder = {}, Path(sys.argv[1])
    folder.mkdir(parents=True)
    for command in COMMANDS:
        started = time.monotonic()
        done = subprocess.run([FACTORY, *command.split()], cwd=folder, stdout=subprocess.PIPE, check=True)
        minutes[command] = (time.monotonic() - started) / 60
        print(said := done.stdout.decode(), minutes, flush=True)
    found = {
        "minutes": minutes,
        "total": sum(minutes.values()),
        "last_lines": said.splitlines()[-LAST_LINES:],
    }
    print(save("first_loop", found))
