"""What several commands use. Every other module in cli/, apart from main.py, is one command."""
