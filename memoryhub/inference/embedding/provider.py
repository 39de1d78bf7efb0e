"""Prepare the chosen embedder once for the machine, and load it once for the process."""

import logging
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock

from memoryhub.inference.embedding.choice import Choice, EmbedderUnavailable, chosen, threads
from memoryhub.inference.embedding.embedder import Embedder, Encoder, measure_centres
from memoryhub.inference.embedding.local_encoder import LocalEncoder
from memoryhub.inference.embedding.remote_encoder import RemoteEncoder
from memoryhub.runtime.local.home import cache_dir

logger = logging.getLogger(__name__)

_CENTRES = "centres.npy"
_loaded: dict[Choice, Embedder] = {}
_loading = threading.Lock()


def current() -> Embedder | None:
    """The embedder, or None until some process has prepared it. Never uses the network."""
    try:
        choice = chosen()
        if choice is None:
            return None
        return _loaded.get(choice) or (_load(choice) if _is_prepared(choice) else None)
    except EmbedderUnavailable:
        return None  # `prepare` raises the same error, where it is reported.


def is_wanted() -> bool:
    """False when the operator has chosen keywords alone."""
    try:
        return chosen() is not None
    except EmbedderUnavailable:
        return True


def prepare(progress: Callable[[str], None] = logger.info) -> None:
    """Download and convert the model unless that has been done. Raises `EmbedderUnavailable`."""
    choice = chosen()
    threads()
    if choice is None:
        raise EmbedderUnavailable("MEMORYHUB_EMBEDDING_MODEL is none.")
    prepare_choice(choice, progress)


def prepare_choice(choice: Choice, progress: Callable[[str], None]) -> None:
    try:
        if not _is_prepared(choice):
            _build(choice, progress)
    except OSError as error:
        raise EmbedderUnavailable(
            f"The model could not be written to {folder_of(choice)}: {error.strerror}."
        ) from None


def _build(choice: Choice, progress: Callable[[str], None]) -> None:
    folder = folder_of(choice)
    draft = folder.with_name(f"{folder.name}.draft")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if _is_prepared(choice):
            return
        for leftover in (draft, folder):
            shutil.rmtree(leftover, ignore_errors=True)
        draft.mkdir()
        if not choice.base_url:
            # Needed once for each machine, and a second of every process's start if imported above.
            from memoryhub.inference.embedding.checkpoint import convert

            convert(choice.model, draft, progress)
        np.save(draft / _CENTRES, measure_centres(choice, _encoder(choice, draft)))
        draft.rename(folder)


def _load(choice: Choice) -> Embedder:
    with _loading:
        if choice not in _loaded:
            folder = folder_of(choice)
            _loaded[choice] = Embedder(choice, _encoder(choice, folder), np.load(folder / _CENTRES))
        return _loaded[choice]


def _encoder(choice: Choice, folder: Path) -> Encoder:
    if choice.base_url:
        return RemoteEncoder(base_url=choice.base_url, model=choice.model, api_key=choice.api_key)
    return LocalEncoder(folder, threads=threads())


def _is_prepared(choice: Choice) -> bool:
    return (folder_of(choice) / _CENTRES).exists()


def folder_of(choice: Choice) -> Path:
    return cache_dir() / "embedders" / choice.name
