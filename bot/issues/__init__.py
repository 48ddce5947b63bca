"""What customers are still owed, and how long they waited."""
