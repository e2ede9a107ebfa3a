import os

import pytest

from support.guest import PACKAGE


@pytest.fixture(scope="session", autouse=True)
def only_in_a_guest():
    if not os.path.exists(PACKAGE):
        pytest.skip("these tests change the machine that they run on; use scripts/boot")
