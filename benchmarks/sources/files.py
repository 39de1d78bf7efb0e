"""Download, read and write files. A file gets its name only when it is whole."""

import gzip
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

Record = dict[str, Any]


def download(client: httpx.Client, url: str, path: Path) -> None:
    with client.stream("GET", url, follow_redirects=True, timeout=60) as response:
        response.raise_for_status()
        with _whole(path) as partial, partial.open("wb") as file:
            file.writelines(response.iter_bytes())


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_json_lines(path: Path) -> Iterator[Record]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rb") as lines:
        for line in lines:
            if line.strip():
                yield json.loads(line)


def write_records(path: Path, records: list[Record]) -> None:
    if path.suffix == ".jsonl":
        text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    else:
        text = json.dumps(records, ensure_ascii=False, indent=1) + "\n"
    with _whole(path) as partial:
        partial.write_bytes(text.encode())


@contextmanager
def _whole(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.part")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
