import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from bot.cli.main import main
from bot.judges.selection import judge_for, shared_models
from bot.settings import VARIABLES
from bot.store.database import Store
from tests.fakes.model import FakeModel
from tests.fakes.office import Office
from tests.fakes.slack import FakeSlack

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # One worker loads the weights; the others go on with the rest.
    for item in items:
        if item.get_closest_marker("models"):
            item.add_marker(pytest.mark.xdist_group("models"))


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's settings, .env or database."""
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    # A command run beside the bot lowers its process's priority, which here would starve every later test.
    monkeypatch.setattr("os.nice", lambda steps: 0, raising=False)
    judge_for.cache_clear()


@pytest.fixture(autouse=True)
def no_certificates(request, tmp_path, monkeypatch):
    """Spare every new client from reading the system's certificates. Only downloading a model needs them."""
    if not request.node.get_closest_marker("models"):
        monkeypatch.setenv("SSL_CERT_FILE", "")
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.fixture(scope="session")
def local_models():
    return shared_models(None)


@pytest.fixture
def model(monkeypatch):
    with FakeModel() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)
        yield server


@pytest.fixture
def slack():
    with FakeSlack() as server:
        yield server
    assert server.rejected_blocks == []
    # Whatever a test made the bot say, nobody in Slack is sent to a setting or a shell.
    said = json.dumps([server.calls, server.modals])
    assert re.findall(r"(?:GRADER|OPENAI|SLACK|OLLAMA)_[A-Z_]+|manifest\.yml|pip install|`grader ", said) == []


@pytest.fixture
def idle_office(slack, model, tmp_path):
    with Office(slack, model, tmp_path) as office:
        yield office


@pytest.fixture
def office(idle_office):
    return idle_office.start()


@pytest.fixture
def grader():
    """Run the command. `lines` holds standard output as JSON, where it is JSON."""

    def run(*arguments, cases=None, input=None, env=None):
        stdin = input if cases is None else "".join(json.dumps(case) + "\n" for case in cases)
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, env=env, catch_exceptions=False)
        is_json = result.stdout.startswith("{")
        result.lines = [json.loads(line) for line in result.stdout.split("\n") if line] if is_json else []
        return result

    return run


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "grader.db") as opened:
        yield opened
