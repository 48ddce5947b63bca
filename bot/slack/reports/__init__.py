"""Figures over many grades: the digest, an agent's progress, the team, exports and the Home tab."""
