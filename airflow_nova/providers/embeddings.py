"""The local model that turns a text into a vector: an ONNX encoder whose tokens' vectors are averaged."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airflow_nova.errors import NotConfiguredError, UnavailableError
from airflow_nova.providers.extras import needs_extra

Vectors = NDArray[np.float32]
EXTRA = ("knowledge", "a knowledge base")
_TOKENIZER = "tokenizer.json"
# The first is three times as fast on a CPU.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 512
_BATCH_TOKENS = 1024


@cache
def embedder(name: str) -> Embedder:
    """`name` is a folder, or a repository on the Hugging Face hub."""
    if (folder := Path(name)).is_dir():
        files = _files(lambda file: folder / file if (folder / file).is_file() else None)
    else:
        files = _from_hub(name)
    if files is None:
        raise NotConfiguredError(
            f"[nova] embedding_model: {name} is no folder or model on the hub with {_TOKENIZER} and one of "
            f"{', '.join(_WEIGHTS)}; name another"
        )
    return Embedder(*files)


class Embedder:
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        self._weights = weights
        with needs_extra(*EXTRA):
            import tokenizers
        self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer)).compile()
        self._truncation = tokenizers.Truncation(_MOST_TOKENS)
        with weights.open("rb") as content:
            self.identity = hashlib.file_digest(content, "sha256").hexdigest()[:16]
        """Only vectors of one identity can be compared."""

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, padding=None, truncation=None))

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A row of length 1 for each. Texts of like length go together, which spares padding."""
        encoded = self._tokenizer.encode_batch(list(texts), padding=None, truncation=self._truncation)
        tokens = [each.ids for each in encoded]
        order = np.argsort([-len(each) for each in tokens], kind="stable")
        parts, start = [], 0
        while start < len(order):
            size = _BATCH_TOKENS // len(tokens[order[start]])
            parts.append(self._averaged([tokens[place] for place in order[start : start + size]]))
            start += size
        vectors = np.concatenate(parts)[np.argsort(order)]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _averaged(self, tokens: list[list[int]]) -> Vectors:
        ids, mask = np.zeros((2, len(tokens), len(tokens[0])), np.int64)
        for row, each in enumerate(tokens):
            ids[row, : len(each)], mask[row, : len(each)] = each, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(
            None, {each.name: given[each.name] for each in self._session.get_inputs()}
        )[0]
        return np.einsum("btd,bt->bd", states, (mask / mask.sum(axis=1, keepdims=True)).astype(np.float32))

    @cached_property
    def _session(self) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        with needs_extra(*EXTRA):
            import onnxruntime
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Else its threads go on using the CPU that the rest of a search needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self._weights, options, providers=["CPUExecutionProvider"])


def _files(find: Callable[[str], Path | None]) -> tuple[Path, Path] | None:
    tokenizer = find(_TOKENIZER)
    weights = tokenizer and next(filter(None, map(find, _WEIGHTS)), None)
    return (tokenizer, weights) if tokenizer and weights else None


def _from_hub(name: str) -> tuple[Path, Path] | None:
    """Once downloaded, it is used as it is, with no network."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with needs_extra(*EXTRA):
        import huggingface_hub as hub
        from huggingface_hub import errors

    def cached(file: str) -> Path | None:
        found = hub.try_to_load_from_cache(name, file)
        return Path(found) if isinstance(found, str) else None

    def downloaded(file: str) -> Path | None:
        with suppress(errors.RemoteEntryNotFoundError, errors.RepositoryNotFoundError):
            return Path(hub.hf_hub_download(name, file))
        return None

    try:
        return _files(cached) or _files(downloaded)
    except errors.HFValidationError:
        return None
    except OSError as error:
        raise UnavailableError(
            f"the embedding model {name} could not be downloaded ({type(error).__name__}); "
            "run again, or set [nova] embedding_model to a folder that holds it"
        ) from None
