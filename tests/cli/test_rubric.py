from pathlib import Path


def test_list_and_check(grader):
    assert [line.split()[0] for line in grader("rubric", "list").stdout.splitlines()] == [
        "empathy",
        "it-help",
        "support",
    ]
    assert "accuracy: weight 3 (30%), critical at 3 or under" in grader("rubric", "check").stdout
    Path("mine.yml").write_text("name: mine\ncriteria: 3\n")
    result = grader("rubric", "check", "mine.yml")
    assert result.exit_code == 2
    assert "mine.yml, line 2" in result.stderr
