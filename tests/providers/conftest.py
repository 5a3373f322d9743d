import pytest

from tests.providers.scripted import Scripted


@pytest.fixture
def server():
    scripted = Scripted()
    yield scripted
    scripted.close()


@pytest.fixture(params=["openai", "anthropic"])
def wire(request):
    return request.param
