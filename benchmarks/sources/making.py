"""Download the public data sets, and write the files that the benchmarks read."""

import argparse
import sys
import zlib
from pathlib import Path
from zipfile import BadZipFile

import httpx

from benchmarks.sources.catalogue import SOURCES, Source
from benchmarks.sources.files import download, write_records

# What a file that is damaged, or laid out in another way, makes a converter raise.
_UNREADABLE = (AttributeError, BadZipFile, EOFError, LookupError, OSError, TypeError, ValueError, zlib.error)


class SourceError(Exception):
    pass


def make(source: Source, folder: Path, client: httpx.Client) -> str:
    """Write the source's file unless it is there, and say what was done."""
    target = folder / source.file
    if target.exists():
        return f"kept {target}"
    downloads = folder / "downloads" / source.name
    paths = [_fetched(url, downloads, client) for url in source.urls]
    try:
        records = source.convert(*paths)
        if not records:
            raise ValueError("no record is usable")
    except _UNREADABLE as error:
        cause = f"{type(error).__name__}: {error}"
        raise SourceError(f"cannot convert {downloads} ({cause}). Delete it to download it again") from error
    write_records(target, records)
    return f"wrote {len(records):,} records to {target}"


def _fetched(url: str, downloads: Path, client: httpx.Client) -> Path:
    path = downloads / url.rpartition("/")[2]
    if not path.exists():
        try:
            download(client, url, path)
        except httpx.HTTPError as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise SourceError(f"cannot download {url} ({cause}). You can save it as {path}") from error
    return path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = [source.name for source in SOURCES]
    parser.add_argument("folder", type=Path, help="where the data files and their downloads go")
    parser.add_argument(
        "--only",
        action="append",
        choices=names,
        metavar="NAME",
        help=f"any of {', '.join(names)}; repeatable",
    )


def make_all(folder: Path, only: list[str] | None, client: httpx.Client) -> int:
    """Returns the exit status. A source that fails does not stop the others."""
    status = 0
    for source in SOURCES:
        if only and source.name not in only:
            continue
        print(f"{source.name}: {source.credit}. Licence: {source.licence}", flush=True)
        try:
            print(f"  {make(source, folder, client)}")
        except (SourceError, OSError) as error:
            print(f"  {source.name} failed: {error}", file=sys.stderr)
            status = 1
    return status


def main(options: argparse.Namespace) -> None:
    with httpx.Client() as client:
        sys.exit(make_all(options.folder, options.only, client))
