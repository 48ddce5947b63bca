"""Work that outlives its request: the saved queue with its workers, and plain threads."""
