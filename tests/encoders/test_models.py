import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import pytest

from bot.core.errors import JudgeSetupError
from bot.encoders.models import Models
from bot.encoders.pretrained import EMBEDDER, FILES, locate

EMBEDDER_FOLDER = "paraphrase-multilingual-MiniLM-L12-v2"


def test_the_judge_imports_without_the_local_extra():
    code = (
        "import sys; sys.modules.update(numpy=None, torch=None, transformers=None, huggingface_hub=None)\n"
        "from bot.encoders.models import Models, installed\n"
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
