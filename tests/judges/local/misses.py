import pytest


def miss(why, *values, id=None):
    """A case that the local judge is known to get wrong."""
    return pytest.param(*values, id=id, marks=pytest.mark.xfail(strict=True, reason=why))
