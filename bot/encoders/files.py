"""Which models there are, and where their files come from."""

import logging
import sys
from pathlib import Path

from bot.core.errors import JudgeSetupError

EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
ENTAILER = "cross-encoder/nli-deberta-v3-small"
LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
TOKEN_LIMITS = {EMBEDDER: 128, RERANKER: 256, ENTAILER: 160, LANGUAGE_MODEL: 96}
FILES = ("config.json", "tokenizer.json", "model.safetensors")


def locate(repository: str, folder: Path | None) -> Path:
    """A directory that holds the model's files: under `folder` if there is one, or else in the hub's cache."""
    if folder is None:
        return _cached(repository) or _download(repository)
    directory = folder.expanduser() / repository.rpartition("/")[2]
    if missing := [name for name in FILES if not (directory / name).is_file()]:
        raise JudgeSetupError(
            "model missing",
            f"{directory} lacks {', '.join(missing)}; copy the files of {repository} there, "
            "or unset GRADER_MODELS_DIR to download them.",
        )
    return directory


def _cached(repository: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(repository, name) for name in FILES]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped,unused-ignore]

    # The hub logs each retry, and advice on tokens that public models do not need.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    sys.stderr.write(f"Downloading {repository}, once only.\n")
    try:
        paths = [hf_hub_download(repository, name, tqdm_class=tqdm) for name in FILES]
    except Exception as error:  # The hub client passes on whatever its HTTP and storage libraries raise.
        raise JudgeSetupError(
            "model not downloaded",
            f"Could not download {repository} from the Hugging Face hub ({type(error).__name__}); check the "
            "connection and free disk space, or set GRADER_MODELS_DIR to a folder that holds the models.",
        ) from error
    return Path(paths[0]).parent
