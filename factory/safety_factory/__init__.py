"""Attack your own language model, confirm what breaks it, and get numbers you can trust."""

import sys

from safety_factory._moved import MovedModules

sys.meta_path.append(MovedModules())
