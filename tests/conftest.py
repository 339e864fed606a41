import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

from imapspam.demo import embedded_server
from tests.support import cyrus as cyrus_support
from tests.support import dovecot as dovecot_support
from tests.support.box import Box
from tests.support.profiles import PROFILES
from tests.support.tokens import TokenServer

os.environ["LANGUAGE"] = "en"  # the tests read English, whatever the developer's locale

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Keeps every test away from the real config, state, keyring and browser."""
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.delenv("IMAPSPAM_CONFIG", raising=False)


@pytest.fixture(scope="session")
def dovecot():
    if reason := dovecot_support.unavailable():
        (pytest.fail if os.environ.get("IMAPSPAM_REQUIRE_DOVECOT") else pytest.skip)(reason)
    with dovecot_support.Dovecot() as server:
        yield server


@pytest.fixture(scope="session")
def cyrus():
    if reason := cyrus_support.unavailable():
        pytest.fail(reason)
    with cyrus_support.Cyrus() as server:
        yield server


@pytest.fixture
def token_server():
    with closing(TokenServer()) as server:
        yield server


@pytest.fixture
def new_box(request, tmp_path):
    """Makes an empty mailbox on pymap, on Cyrus, or on Dovecot posing as a provider."""
    with ExitStack() as stack:

        def make(profile="dovecot", name="box"):
            if profile == "pymap":
                server = stack.enter_context(embedded_server())
                return stack.enter_context(Box(tmp_path / name, *server))
            if profile == "cyrus":
                server = request.getfixturevalue("cyrus")
                return stack.enter_context(Box.on(server, tmp_path / name))
            server = request.getfixturevalue("dovecot")
            return stack.enter_context(Box.on(server, tmp_path / name, profile))

        yield make


@pytest.fixture(params=["pymap", *PROFILES, *(["cyrus"] if cyrus_support.UNPACKED else [])])
def anywhere(request, new_box):
    """An empty mailbox, on each server in turn."""
    return new_box(request.param)


@pytest.fixture
def box(new_box):
    """A trained mailbox on Dovecot."""
    return new_box().train()
