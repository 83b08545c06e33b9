import pytest

from tests.region import PROGRAMS, region
from tests.server import needs


@pytest.fixture(scope="session")
def services():
    """PostgreSQL, Redis and S3, started once. Each test asks them for a `new_installation`."""
    needs(*PROGRAMS)
    with region() as running:
        yield running
