import http.client
import json
import sys
from contextlib import closing

import pytest

from tests.fakes import model as answers
from tests.fakes.office import ANSWER, QUESTION, Office
from tests.fakes.slack import APP_TOKEN, BOT_TOKEN, LEAD
from tests.fakes.web import Raw, free_port, wait_for


def health(port):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/health")
        response = connection.getresponse()
        return json.load(response) | {"status": response.status}


def test_health_shows_a_dead_socket_and_a_stuck_queue(slack, model, tmp_path):
    port = free_port()
    with Office(slack, model, tmp_path, socket_mode=True) as office:
        office.start(GRADER_HEALTH_PORT=str(port))
        wait_for(lambda: health(port)["status"] == 200)
        model.gate.clear()
        office.shortcut(LEAD, office.thread()[1])
        office.clock.advance(700)
        assert (health(port)["status"], health(port)["queue"]) == (503, "stuck")
        model.gate.set()
        wait_for(lambda: health(port)["status"] == 200)
        slack.intercept = lambda method, _: Raw(500) if method == "apps.connections.open" else None
        office.transport.cut()
        wait_for(lambda: not health(port)["connected"])
        slack.intercept = lambda *_: None
        wait_for(lambda: health(port)["status"] == 200)


def test_the_log_holds_the_users_reference_and_no_text_or_secret(slack, model, tmp_path):
    with Office(slack, model, tmp_path, socket_mode=True) as office:
        office.spawn(OPENAI_API_KEY="sk-secret")
        model.script.append(answers.error(400, f"Cannot handle {ANSWER} with sk-secret"))
        office.grade(office.thread()[1])
    log = (tmp_path / "serve.log").read_text()
    assert office.told(LEAD).split("(ref ")[1][:8] in log
    assert not any(secret in log for secret in (QUESTION, ANSWER, "sk-secret", BOT_TOKEN, APP_TOKEN, "ticket="))


def test_a_wrong_app_token_stops_start_up(idle_office, grader):
    result = grader("serve", env=idle_office.variables | {"SLACK_APP_TOKEN": "xapp-wrong"})
    assert result.exit_code == 2
    assert "connections:write" in result.stderr


def test_health_and_doctor_see_a_dead_token_though_the_bot_is_idle(idle_office, slack, grader):
    office = idle_office.start(GRADER_HEALTH_PORT=str(port := free_port()))
    slack.intercept = lambda *_: "token_revoked"
    wait_for(lambda: health(port)["status"] == 503)
    assert health(port)["token"] == "refused"
    assert "FAIL  Bot token" in grader("doctor", env=office.variables).stdout


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_health_sees_that_writes_fail_though_the_bot_is_idle(idle_office):
    import resource

    office = idle_office.spawn(GRADER_HEALTH_PORT=str(port := free_port()))
    wait_for(lambda: "Ready" in (office.folder / "serve.log").read_text())
    assert health(port)["status"] == 200
    resource.prlimit(office.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    assert (health(port)["status"], health(port)["writes"]) == (503, "failing")
