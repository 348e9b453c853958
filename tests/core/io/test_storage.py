import pytest

from safety_factory.core.errors import InputError
from safety_factory.core.io.storage import Log
from safety_factory.core.records import Usage

LINE = b'{"input_tokens":1,"output_tokens":2}\n'


@pytest.mark.parametrize("cut", range(len(LINE) + 1))
def test_a_log_cut_anywhere_keeps_every_whole_record(tmp_path, cut):
    log = Log(tmp_path / "log.jsonl", Usage)
    log.path.write_bytes(LINE + LINE[:cut])
    whole = [1, 1] if cut >= len(LINE) - 1 else [1]
    assert [usage.input_tokens for usage in log] == whole
    log.append(Usage(input_tokens=7))
    log.close()
    assert [usage.input_tokens for usage in log] == [*whole, 7]


def test_damage_in_the_middle_is_named_and_not_skipped(tmp_path):
    (tmp_path / "log.jsonl").write_bytes(LINE + b"oops\n" + LINE)
    with pytest.raises(InputError, match="Line 2"):
        list(Log(tmp_path / "log.jsonl", Usage))
