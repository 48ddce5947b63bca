"""What every feature uses to take a request, show a form and answer the right person."""
