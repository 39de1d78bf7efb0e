import io
import random

import pytest

from memoryhub.crypto.spool import sealed_spool


@pytest.mark.parametrize("max_memory", [10, 10**6])
def test_a_spool_reads_back_from_any_position(max_memory):
    chance = random.Random(4)
    content = chance.randbytes(100_003)
    with sealed_spool(max_memory=max_memory) as spool:
        for start in range(0, len(content), 9_001):
            spool.write(content[start : start + 9_001])
        assert spool.tell() == spool.seek(0, io.SEEK_END) == len(content)
        for _ in range(50):
            start, length = chance.randrange(len(content)), chance.randrange(20_000)
            spool.seek(start)
            assert spool.read(length) == content[start : start + length]


def test_what_reaches_the_disk_is_not_the_text():
    with sealed_spool(max_memory=10) as spool:
        spool.write(b"I keep bees. " * 1000)
        spool.flush()
        on_disk = spool.raw._file
        on_disk.seek(0)
        stored = on_disk.read()
    assert len(stored) == 13_000
    assert b"bees" not in stored


def test_a_spool_cannot_be_overwritten():
    with sealed_spool(max_memory=10) as spool:
        spool.write(b"first")
        spool.seek(0)
        with pytest.raises(io.UnsupportedOperation):
            spool.raw.write(b"again")
