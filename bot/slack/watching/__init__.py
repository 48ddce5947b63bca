"""Following channels unasked: their events, sampling, and catching up on what was missed."""
