"""What reviewers set up: channels, rubrics and the help centre."""
