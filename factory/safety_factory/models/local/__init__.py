"""Models whose weights run here: engines, chat templates, the embedder and classifiers."""

import logging
import os

# On some CPUs, importing bitsandbytes (as peft does) would fetch code from the Hub and run it. A kernel that
# is said to be local is not fetched, and bitsandbytes then warns and uses its own.
os.environ.setdefault("LOCAL_KERNELS", f"kernels-community/quantization-bitsandbytes={os.devnull}")
logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
