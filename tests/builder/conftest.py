import pytest

from tiltyard.worlds import builder


@pytest.fixture(scope="session")
def corpus(shared):
    return builder.load_tasks(shared / "data/minecraft_dialogue_corpus.zip")
