"""How scripts/run gets PyTorch, against a stand-in for pip."""

import pytest

from scripts import prepare


@pytest.fixture
def pip(tmp_path, monkeypatch):
    """Makes pip succeed only for arguments that match a shell pattern, and gives the file that lists its calls."""

    def succeeding_for(pattern):
        calls, python = tmp_path / "calls", tmp_path / "python"
        python.write_text(f'#!/bin/sh\necho "$*" >> "{calls}"\ncase "$*" in {pattern}) exit 0;; esac\nexit 1\n')
        python.chmod(0o755)
        monkeypatch.setattr(prepare, "PYTHON", python)
        monkeypatch.setattr("sys.platform", "linux")
        return calls

    return succeeding_for


def test_on_linux_the_cpu_build_is_fetched_from_pytorch_when_pip_does_not_have_it(pip, capsys):
    calls = pip("*--index-url*")
    prepare.install_torch()
    assert ["+cpu" in call for call in calls.read_text().splitlines()] == [True, True]
    assert capsys.readouterr().err == ""


def test_the_large_build_is_the_last_resort_and_is_announced(pip, capsys):
    pip(f"*{prepare.TORCH}")
    prepare.install_torch()
    assert "several GB" in capsys.readouterr().err


def test_with_no_build_it_says_what_to_do(pip):
    pip("nothing")
    with pytest.raises(SystemExit, match=r"(?s)no build for this platform.*OPENAI_API_KEY"):
        prepare.install_torch()
