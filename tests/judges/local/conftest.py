import pytest

from bot.judges.local.judge import LocalJudge


@pytest.fixture(scope="session")
def judge(local_models):
    return LocalJudge(local_models)
