import gymnasium

from tiltyard.worlds import builder
from tiltyard.worlds.builder.diagrams import mark_edits


def test_marks_follow_the_alignment_that_scores():
    env = gymnasium.make("tiltyard/Builder-v0", render=False, tasks=builder.generate_tasks(30))
    env.action_space.seed(0)
    seen = set()
    for seed in range(30):
        env.reset(seed=seed)
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
        state = env.unwrapped.state
        grids = (state.grid, state.target)
        if any(((state.start * each != 0) & (state.start != each)).any() for each in grids):
            continue  # A recolouring is two edits under one mark.
        marks = [mark for mark, _ in mark_edits(state).values()]
        assert marks.count("right") == state.matched
        assert marks.count("wrong") == state.built - state.matched
        seen |= set(marks)
    assert seen == {"right", "wrong", "missing"}
