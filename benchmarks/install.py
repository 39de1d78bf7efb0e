"""Install MemoryHub outside the checkout, with empty caches, and use it as the quick start does."""

import argparse
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.hub import ROOT, Hub, is_alive


def install(source: str, folder: Path, python: str, launcher: list[str]) -> Path:
    """Returns the installed command. Only what is committed takes part."""

    def run(*command: str | Path) -> None:
        subprocess.run([*launcher, *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    clone, pip = folder / "clone", [folder / "venv/bin/pip", "--quiet"]
    if source == "clone":
        run("make", "-C", clone, "install", f"PYTHON={python}")
        return clone / ".venv/bin/memoryhub"
    run(python, "-m", "venv", folder / "venv")
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, clone)
    run(*pip, "install", next(folder.glob("*.whl")) if source == "wheel" else f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    return folder / "venv/bin/memoryhub"


def use(hub: Hub) -> None:
    key = hub.run("key", "create", "--project", "my-agent").stdout.strip()
    client, turn = hub.client(key), {"role": "user", "content": "I keep bees on the roof."}
    body = {"user_id": "ida", "session_id": "main", "messages": [turn], "wait": True}
    client.post("/api/v1/messages", json=body).raise_for_status()
    # In another language, so that only the embedding model can find it.
    found = client.post("/api/v1/recall", json={"user_id": "ida", "query": "谁在屋顶养蜜蜂？"}).json()[
        "results"
    ]
    if not any("bees" in result["text"] for result in found):
        sys.exit(f"The message was not recalled:\n{hub.logs()}")
    for page in ("/api/docs", "/console/", "/static/memoryhub/site.css"):
        client.get(page, follow_redirects=True).raise_for_status()


def launcher_for(user: str | None, folder: Path) -> list[str]:
    """How to run a command as `user`, with a home folder that has nothing cached."""
    caches = [f"--unset={name}" for name in os.environ if name.startswith("XDG_") or name == "HF_HOME"]
    fresh = ["env", *caches, "--unset=PYTHONPATH", f"HOME={folder}", f"MEMORYHUB_CACHE={folder}/cache"]
    folder.chmod(0o711)
    if user is None:
        return fresh
    account = pwd.getpwnam(user)
    subprocess.run(["chown", "-R", f"{account.pw_uid}:{account.pw_gid}", folder], check=True)
    return ["setpriv", f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups", *fresh]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", choices=["wheel", "git", "clone"])
    parser.add_argument("--user", help="As root: do it all as this user.")
    parser.add_argument("--python", default=sys.executable)


def main(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix="memoryhub-install-") as scratch:
        folder, started = Path(scratch), time.monotonic()
        subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone", "--no-hardlinks"], check=True)
        hub = Hub(folder / "home")
        hub.log("up")
        launcher = launcher_for(options.user, folder)
        hub.command = [*launcher, str(install(options.source, folder, options.python, launcher))]
        installed = time.monotonic()
        os.chdir(folder)
        try:
            hub.start("--demo")
            print(
                f"Installed in {installed - started:.0f} s; first start {time.monotonic() - installed:.0f} s"
            )
            use(hub)
            processes = hub.processes()
        finally:
            hub.stop(signal.SIGINT)
        print("Stored and recalled; processes left after Ctrl-C:", sum(map(is_alive, processes)))
