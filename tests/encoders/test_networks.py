"""The project's own forward passes, against the transformers library on the same files."""

import pytest

from bot.encoders.files import EMBEDDER, ENTAILER, LANGUAGE_MODEL, RERANKER, locate

pytestmark = pytest.mark.models

# The long text reaches the distances that DeBERTa puts in shared buckets.
TEXTS = ["Refunds take five days.", "退款需要五天。", "We open at nine, and we close at five. " * 12]
PAIRS = [(text, "Refunds take a month, and we never open before ten or close after four.") for text in TEXTS]


def embedding(output, ids):
    total = output.last_hidden_state[0].sum(dim=0)
    return total / total.norm()


def loss(output, ids):
    return -output.logits[0, :-1].log_softmax(dim=1).gather(1, ids[0, 1:, None]).mean()


@pytest.mark.parametrize(
    ("repository", "loader", "inputs", "read", "int8_error"),
    [
        (EMBEDDER, "AutoModel", TEXTS, embedding, 1e-4),
        (RERANKER, "AutoModelForSequenceClassification", PAIRS, lambda output, ids: output.logits[0, 0], 0.6),
        (ENTAILER, "AutoModelForSequenceClassification", PAIRS, lambda o, ids: o.logits[0].softmax(0)[[1, 0]], 0.2),
        # Int8 overstates the loss of a text of a few words by more than 1.
        (LANGUAGE_MODEL, "AutoModelForCausalLM", TEXTS, loss, 1.5),
    ],
    ids=["embedder", "reranker", "entailer", "language model"],
)
def test_a_network_matches_transformers(repository, loader, inputs, read, int8_error):
    import torch
    import transformers

    from bot.encoders.networks import Network

    directory = locate(repository, None)
    stock = getattr(transformers, loader).from_pretrained(directory, dtype=torch.float32).requires_grad_(False)
    exact = Network(repository, directory, int8=False)
    encoded = [torch.tensor([exact._encode(item)]) for item in inputs]
    expected = torch.stack([read(stock(input_ids=ids), ids) for ids in encoded]).numpy()
    assert exact.run(inputs) == pytest.approx(expected, abs=1e-4)
    assert Network(repository, directory).run(inputs) == pytest.approx(expected, abs=int8_error)


def test_the_reranker_reads_the_same_with_the_embedders_vocabulary(local_models):
    from bot.encoders.networks import Network

    assert local_models.rerank(PAIRS) == pytest.approx(Network(RERANKER, locate(RERANKER, None)).run(PAIRS), abs=1e-4)


@pytest.mark.parametrize(("method", "inputs"), [("rerank", PAIRS), ("infer", PAIRS), ("surprise", TEXTS)])
def test_a_batch_does_not_move_an_answer(local_models, method, inputs):
    run = getattr(local_models, method)
    for item, answer in zip(inputs, run(inputs), strict=True):
        assert run([item])[0] == pytest.approx(answer, abs=1e-4)
