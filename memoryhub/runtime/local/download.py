"""Install conda packages into a folder: `python -m memoryhub.runtime.local.download FOLDER SPEC...`."""

import asyncio
import os
import shutil
import sys
import tempfile
from pathlib import Path

import rattler


async def install(target: Path, specs: list[str]) -> None:
    shutil.rmtree(target, ignore_errors=True)  # what an interrupted install left
    channel = os.environ.get("MEMORYHUB_CONDA_CHANNEL") or "conda-forge"
    with tempfile.TemporaryDirectory(dir=target.parent, prefix="download-") as scratch:
        records = await rattler.solve(
            [channel],
            specs,
            gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, target, cache_dir=Path(scratch, "packages"), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    # The library's native threads can crash an interpreter that is shutting down around them.
    os._exit(0)
