import pytest

from tests.support.ollama import Unavailable, download_weights, find_ollama, serving


@pytest.fixture(scope="session")
def weights():
    try:
        return download_weights()
    except Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def base_url(weights):
    """Ollama, serving SmolLM2-135M as `smol`."""
    try:
        find_ollama()
    except Unavailable as reason:
        pytest.skip(str(reason))
    with serving(weights, "smol") as url:
        yield url
