import time

import pytest


@pytest.fixture(autouse=True)
def berlin():
    """Clocks go forward on 2026-03-29 at 02:00, and back on 2026-10-25 at 03:00."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()
