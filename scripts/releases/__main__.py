"""Have a release write its fixture: `python -m scripts.releases CHECKOUT NAME`.

The code in CHECKOUT runs in a scratch home. The files go to `tests/upgrade/releases/NAME`.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import django

ROOT = Path(__file__).resolve().parents[2]
RELEASES = ROOT / "tests" / "upgrade" / "releases"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="A checkout of the release, as from `git worktree add`.")
    parser.add_argument("name", help="The release's tag or commit.")
    arguments = parser.parse_args()
    checkout = arguments.checkout.resolve()
    if not (checkout / "manage.py").exists():
        parser.error(f"{checkout} is not a checkout of MemoryHub.")

    with tempfile.TemporaryDirectory(prefix="memoryhub-") as scratch:
        _load_release(checkout, home=Path(scratch, "home"))
        # It imports MemoryHub, which has to be the release's.
        from scripts.releases import recording

        _require_only(checkout)
        draft = Path(scratch, "fixture")
        draft.mkdir()
        recording.record(draft)
        shutil.copytree(draft, RELEASES / arguments.name, dirs_exist_ok=True)
    print(f"Wrote {RELEASES / arguments.name}")


def _load_release(checkout: Path, home: Path) -> None:
    os.chdir(checkout)
    sys.path[:] = [str(checkout), *(entry for entry in sys.path if entry != str(ROOT))]
    sys.dont_write_bytecode = True
    from support.hub import is_setting

    for name in list(filter(is_setting, os.environ)):
        del os.environ[name]
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.environ["MEMORYHUB_HOME"] = str(home)
    os.environ["MEMORYHUB_WEBHOOK_ALLOWED_NETWORKS"] = "127.0.0.1/32"
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
    django.setup()


def _require_only(checkout: Path) -> None:
    for name, module in sys.modules.items():
        file = getattr(module, "__file__", None)
        if file and name.partition(".")[0] in ("memoryhub", "tests") and checkout not in Path(file).parents:
            raise SystemExit(f"{name} was imported from {file}, which is not the release's.")


if __name__ == "__main__":
    main()
