import pytest
from gradio_client import Client

from tests.support.app import running_app


@pytest.fixture(scope="module")
def _module_app():
    with running_app() as app:
        yield app


@pytest.fixture
def app(_module_app):
    """A private launch with a model server. See tests/support/app.py."""
    _module_app.reset()
    return _module_app


@pytest.fixture
def client(app):
    # Certificates are of no use on loopback, and are loaded anew for every request.
    client = Client(app.url, verbose=False, ssl_verify=False, analytics_enabled=False)
    yield client
    client.close()
