"""The tracks whose episodes are not those of `builder`."""

import pytest

from tiltyard.testing import WorldConformance


class TestClarify(WorldConformance):
    track = "builder-clarify"
    baseline = "asker"

    @pytest.mark.slow
    def test_a_log_replays_in_a_fresh_process(self, tmp_path):
        super().test_a_log_replays_in_a_fresh_process(tmp_path)


class TestQuestions(TestClarify):
    track = "iglu-clarify"
