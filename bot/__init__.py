"""Grade support replies against a weighted rubric."""
