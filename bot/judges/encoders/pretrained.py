"""The pretrained models that the bot uses, and finding or downloading their files."""

import logging
import sys
from pathlib import Path
from typing import NamedTuple

from bot.core.errors import JudgeSetupError

FILES = ("config.json", "tokenizer.json", "model.safetensors")


class Pretrained(NamedTuple):
    """A model on the Hugging Face hub. The revision is pinned, since our adapters fit those weights alone."""

    repository: str
    revision: str

    @property
    def name(self) -> str:
        return self.repository.rpartition("/")[2]


EMBEDDER = Pretrained(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
RERANKER = Pretrained("cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "1427fd652930e4ba29e8149678df786c240d8825")
DEBERTA = Pretrained("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb")
MULTILINGUAL_DEBERTA = Pretrained("MoritzLaurer/mDeBERTa-v3-base-mnli-xnli", "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c")


def locate(model: Pretrained, folder: Path | None) -> Path:
    """Return the directory of a model's files, under `folder` or else in the hub's cache, downloading if need be."""
    if folder is None:
        return _cached(model) or _download(model)
    directory = folder.expanduser() / model.name
    if missing := [name for name in FILES if not (directory / name).is_file()]:
        raise JudgeSetupError(
            "model missing",
            f"{directory} lacks {', '.join(missing)}; copy the files of {model.repository} there, "
            "or unset GRADER_MODELS_DIR to download them.",
        )
    return directory


def _cached(model: Pretrained) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(model.repository, name, revision=model.revision) for name in FILES]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _download(model: Pretrained) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped,unused-ignore]

    # The hub logs each retry, and advice on tokens that public models do not need.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    sys.stderr.write(f"Downloading {model.repository}, once only.\n")
    try:
        paths = [hf_hub_download(model.repository, name, revision=model.revision, tqdm_class=tqdm) for name in FILES]
    except Exception as error:  # The hub client passes on whatever its HTTP and storage libraries raise.
        raise JudgeSetupError(
            "model not downloaded",
            f"Could not download {model.repository} from the Hugging Face hub ({type(error).__name__}); check the "
            "connection and free disk space, or set GRADER_MODELS_DIR to a folder that holds the models.",
        ) from error
    return Path(paths[0]).parent
