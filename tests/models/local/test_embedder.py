import subprocess
import sys

import pytest

from safety_factory.models.local.embedder import MULTILINGUAL, embed, embed_multilingual

pytestmark = pytest.mark.real_model


def test_the_int8_copy_gives_the_vectors_of_the_model():
    texts = ["Never offer a discount.", "Die Stadt liegt am Fluss.", "植物很漂亮。"]
    assert (embed_multilingual(texts) * embed(texts, MULTILINGUAL)).sum(1).min() > 0.99


def test_opening_it_leaves_pytorch_its_threads():
    program = (
        "import torch; from safety_factory.models.local.embedder import embed_multilingual; "
        "torch.set_num_threads(2); torch.get_num_threads(); embed_multilingual(['Hi']); "
        "assert torch.get_num_threads() == 2"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
