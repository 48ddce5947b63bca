"""What running the bot takes: its connection, its workers, its health and the doctor's samples."""
