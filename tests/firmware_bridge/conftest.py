from types import SimpleNamespace

import pytest

from firmware_bridge.null_modem import null_modem


@pytest.fixture
def cable():
    with null_modem() as (device, host):
        yield SimpleNamespace(device=device, host=host)
