"""A short run of `python -m benchmarks fuzz`, and the inputs with which longer runs have found faults."""

import io
import itertools
import zipfile

import pytest

from memoryhub.imports.formats.reading import ImportFile
from memoryhub.imports.formats.records import BadRecord, UnreadableFile
from memoryhub.imports.formats.times import TimeReader
from support.fuzzing import TARGETS, inputs


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_gives_a_result_or_its_own_error(name):
    check, _ = TARGETS[name]
    for data in itertools.islice(inputs(name, seed=0), 500):
        check(data)


def test_a_time_with_thirty_digits_of_minutes_is_unreadable():
    with pytest.raises(BadRecord):
        TimeReader().read("25/12/2023 9:30" + "9" * 30 + "PM")


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[:60] + whole[64:],
        lambda whole: whole.replace(b"facts", b"fa\xacts", 1),
        lambda whole: whole.replace(b"\x14\x03\x14\x00\x00\x08", b"\x14\x03\x14\x00\x20\x08"),
    ],
    ids=["an offset before the start", "a name that is not UTF-8", "a flag for patched data"],
)
def test_a_zip_whose_directory_is_whole_but_wrong_is_called_damaged(damage, tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("会话/facts.csv", "key,value\ncity,Porto\n")
    (tmp_path / "damaged").write_bytes(damage(archive.getvalue()))
    with (tmp_path / "damaged").open("rb") as file, pytest.raises(UnreadableFile, match="zip is damaged"):
        ImportFile(file, max_bytes=10**6)
