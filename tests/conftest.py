import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def real_data():
    if not (folder := os.environ.get("SWARMFIT_REAL_DATA")):
        pytest.skip("SWARMFIT_REAL_DATA is not set")
    return Path(folder)
