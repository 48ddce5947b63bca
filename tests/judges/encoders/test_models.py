import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import pytest

from bot.core.errors import JudgeSetupError
from bot.judges.encoders.models import Models
from bot.judges.encoders.pretrained import EMBEDDER, FILES, RERANKER, locate

EMBEDDER_FOLDER = "paraphrase-multilingual-MiniLM-L12-v2"
TEXTS = ["Refunds take five days.", "退款需要五天。", "We open at nine, and we close at five. " * 12]
PAIRS = [(text, "Refunds take a month, and we never open before ten or close after four.") for text in TEXTS]


def test_the_judge_imports_without_the_local_extra():
    code = (
        "import sys; sys.modules.update(numpy=None, torch=None, transformers=None, huggingface_hub=None)\n"
        "from bot.judges.encoders.models import Models, installed\n"
        "from bot.judges.local.judge import LocalJudge\n"
        "LocalJudge(Models()); assert not installed()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_folder_without_the_model_names_what_is_missing(tmp_path):
    with pytest.raises(JudgeSetupError, match=f"{EMBEDDER_FOLDER} lacks config.json"):
        Models(tmp_path).embed(["hello"])


def test_a_failed_download_gives_the_remedy(monkeypatch, capsys):
    def unreachable(*args, **kwargs):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args, **kwargs: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(JudgeSetupError, match="GRADER_MODELS_DIR"):
        Models().embed(["hello"])
    assert capsys.readouterr().out == ""


@pytest.mark.models
def test_damaged_files_give_the_remedy(tmp_path):
    (tmp_path / EMBEDDER_FOLDER).mkdir()
    for name in FILES:
        (tmp_path / EMBEDDER_FOLDER / name).write_text("cut short")
    with pytest.raises(JudgeSetupError, match="delete that folder"):
        Models(tmp_path).embed(["hello"])


@pytest.mark.models
def test_a_folder_serves_many_threads_silently(tmp_path, local_models, capfd):
    (tmp_path / EMBEDDER_FOLDER).symlink_to(locate(EMBEDDER, None))
    expected, models = local_models.embed(["hello"]), Models(tmp_path)
    capfd.readouterr()
    with ThreadPoolExecutor(4) as pool:
        for vectors in pool.map(models.embed, [["hello"]] * 4):
            assert vectors == pytest.approx(expected, abs=1e-5)
    assert capfd.readouterr() == ("", "")


@pytest.mark.models
def test_embeddings_are_unit_length_and_cross_languages(local_models):
    english, chinese, other = vectors = local_models.embed(["How do I get a refund?", "怎么退款？", "The sky is blue."])
    assert vectors.dtype == "float32"
    assert english @ english == pytest.approx(1, abs=1e-5)
    assert english @ chinese > english @ other + 0.3
    assert local_models.embed([]).shape == (0, len(english))


@pytest.mark.models
@pytest.mark.parametrize("question", ["How long does a refund take?", "退款要多久？"])
def test_the_passage_that_answers_ranks_higher(local_models, question):
    right, wrong = local_models.rerank([(question, "Refunds take five days."), (question, "We open at nine.")])
    assert right > wrong


def stock_outputs(model, architecture, inputs, limit=256):
    """What the transformers library gives with no help from us, one input at a time."""
    import torch
    import transformers

    directory = locate(model, None)
    network = getattr(transformers, architecture).from_pretrained(directory, dtype=torch.float32).requires_grad_(False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(directory / "tokenizer.json"))
    return [
        network(input_ids=torch.tensor([tokenizer.encode(*texts, truncation=True, max_length=limit)]))
        for texts in inputs
    ]


@pytest.mark.models
def test_the_embedder_matches_transformers(local_models):
    outputs = stock_outputs(EMBEDDER, "AutoModel", [[text] for text in TEXTS], limit=128)
    for vector, output in zip(local_models.embed(TEXTS), outputs, strict=True):
        total = output.last_hidden_state[0].sum(dim=0)
        assert vector == pytest.approx((total / total.norm()).numpy(), abs=1e-4)


@pytest.mark.models
def test_the_reranker_matches_transformers_in_a_batch_and_with_the_embedders_vocabulary(local_models):
    outputs = stock_outputs(RERANKER, "AutoModelForSequenceClassification", PAIRS)
    assert local_models.rerank(PAIRS) == pytest.approx([float(output.logits[0, 0]) for output in outputs], abs=1e-4)
