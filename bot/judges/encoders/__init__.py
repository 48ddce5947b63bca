"""Loading and running the small local models. Nothing else imports torch."""
