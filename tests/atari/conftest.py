import pytest


@pytest.fixture(autouse=True)
def _needs_the_emulator():
    pytest.importorskip("multi_agent_ale_py", reason="needs the extra atari")
