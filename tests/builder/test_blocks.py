"""Block actions, and the context of a human dialog that comes with them."""

import json
import pickle
import runpy
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tiltyard
from quick import evaluate, verify
from tiltyard import InputError
from tiltyard.core.track import load_track
from tiltyard.worlds import builder

FINISH = [0, 0, 0, 7]
TOWER = [[0, -1, 2, 3], [0, 0, 2, 3]]
TASK = builder.Task(
    dialog="<Architect> Put a blue block on the red tower.",
    start=builder.to_grid(TOWER),
    target=builder.to_grid([*TOWER, [0, 1, 2, 1]]),
)
TURN = TASK.with_context(builder_pose=[3, 0.5, 2, -20, 270], last_edits=TOWER)


def make(task=TASK, **options):
    options = {"action_space": "blocks", "vector_state": True, "render": False, **options}
    env = gymnasium.make("tiltyard/Builder-v0", tasks=task, **options)
    return env, env.reset()[0]


def test_edits_change_any_cell_and_only_finishing_ends_the_episode():
    env, _ = make()
    edits = [[0, 1, 2, 1], [5, 7, 5, 2], [5, 7, 5, 6], [5, 7, 5, 0], [1, 1, 1, 0]]
    steps = [env.step(edit) for edit in edits]
    assert [step[1] for step in steps] == pytest.approx([1, -0.1, 0, 0.1, 0])
    assert not any(step[2] or step[3] for step in steps)
    assert steps[2][0]["inventory"].tolist() == [19, 20, 18, 20, 20, 19]
    assert steps[2][0]["grid_text"].endswith("(0, 0, 2)\nyellow: (5, 7, 5)")
    *_, terminated, _, info = env.step(FINISH)
    assert (terminated, info["score"], info["metrics"]["edits"]) == (True, 1, 1)


def test_random_edits_keep_the_stock_and_score_as_their_grid_does():
    env, seen = make(max_steps=150, render=True)
    generator = np.random.default_rng(0)
    for _ in range(150):
        action = generator.integers([-2, -1, 0, 0], [3, 2, 5, 3])
        seen, *_, truncated, info = env.step(action)
        counts = np.bincount(seen["grid"].ravel(), minlength=7)[1:]
        assert (seen["inventory"] == 20 - counts).all()
        assert counts.max() <= 20
    assert (truncated, counts.max(), seen in env.observation_space) == (True, 20, True)
    due = builder.score(TASK.start, TASK.target, seen["grid"])._asdict()
    edits = builder.Task(dialog="", start=TASK.start, target=seen["grid"]).weight
    assert info["metrics"] == due | {"edits": edits}


def test_the_agent_stands_where_the_person_stood_and_sees_the_last_edits():
    _, seen = make(TURN)
    assert seen["agentPos"].tolist() == [3, 0.5, 2, -20, 270]
    assert seen["last_edits"][:3].tolist() == [*TOWER[::-1], [0, 0, 0, -1]]


def test_context_is_stored_but_leaves_the_hash_of_older_tracks_alone(tmp_path):
    builder.save_tasks([TURN], tmp_path / "turn.jsonl")
    assert (
        builder.load_tasks(tmp_path / "turn.jsonl") == [pickle.loads(pickle.dumps(TURN))] == [TURN]
    )
    old, new = (load_track(name).world for name in ("builder-state", "builder-blocks"))
    assert old.encode_task(TURN) == old.encode_task(TASK) == new.encode_task(TASK)
    assert new.decode_task(new.encode_task(TURN)) == TURN != TASK


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"builder_pose": [0, 0, 0]}, r"must be \[x, y, z, pitch, yaw\]"),
        ({"builder_pose": [0, float("nan"), 0, 0, 0]}, "builder_pose is"),
        ({"last_edits": [[0, 9, 0, 1]]}, "last_edits: .* outside the zone"),
        ({"question_choices": ["Where?"], "question_asked": 1}, "one of the 1 question_choices"),
        ({"question_choices": ["Where?"]}, "question_asked is None"),
        ({"question_choices": [" "], "question_asked": 0}, "none may be empty"),
    ],
)
def test_wrong_context_is_refused(context, message):
    with pytest.raises(InputError, match=message):
        TASK.with_context(**context)


def test_options_that_do_not_go_with_blocks_are_refused():
    with pytest.raises(InputError, match="has no physics"):
        make(frame_skip=2)
    with pytest.raises(InputError, match='question_cost needs action_space = "blocks"'):
        make(action_space="flying", question_cost=0.1)
    with pytest.raises(InputError, match='vectorization_mode="sync"'):
        gymnasium.make_vec("tiltyard/Builder-v0", 2, action_space="blocks")
    track = {"world": "builder", "tasks": {"count": 1}, "choices": {"action_space": ["blocks"]}}
    with pytest.raises(InputError, match="only between walking and flying"):
        tiltyard.make_env(track)


def test_a_track_of_blocks_can_be_batched():
    envs = tiltyard.make_vec("builder-blocks", 2, tasks=[TASK])
    envs.reset(seed=0)
    _, rewards, terminated, *_ = envs.step([[0, 1, 2, 1], FINISH])
    assert (rewards.tolist(), terminated.tolist()) == ([1, 0], [False, True])


def test_micro_f1_pools_the_edits_and_counts_those_of_a_failed_episode(tmp_path):
    replies = iter([[0, 1, 2, 1], [3, 3, 3, 1], [4, 4, 4, 1], FINISH, "nonsense"])

    class Policy:
        def __init__(self, *spaces):
            self.act = lambda seen: next(replies)

    other = builder.Task(dialog="Build a tower.", target=builder.to_grid(TOWER))
    builder.save_tasks([TASK, other], tmp_path / "tasks.jsonl")
    result = evaluate(
        policy=Policy, track="builder-blocks", tasks=tmp_path / "tasks.jsonl", output_dir=tmp_path
    )
    assert [each.status for each in result.episodes] == ["ok", "invalid_action"]
    assert result.metrics["f1_micro"] == pytest.approx(2 * 1 / (3 + 3))
    assert verify(tmp_path).verified


def test_the_example_asks_a_model_at_an_address(tmp_path, monkeypatch):
    requests = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body))
            message = {"content": "<think>add red 1 1 1</think>\nadd pink 1 1 1\nadd blue 0 1 2"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        server.timeout = 60
        (thread := threading.Thread(target=server.handle_request)).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1/")
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        monkeypatch.setenv("BUILDER_MODEL", "small")
        monkeypatch.setenv("no_proxy", "*")
        example = runpy.run_path(Path(__file__).parents[2] / "examples/builder-llm/policy.py")
        builder.save_tasks([TASK], tasks := tmp_path / "tasks.jsonl")
        result = evaluate(
            policy=example["Policy"], track="builder-blocks", tasks=tasks, output_dir=tmp_path
        )
        thread.join()
    ((path, key, body),) = requests
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer key", "small")
    assert body["messages"][-1]["content"].endswith(f"red: (0, -1, 2), (0, 0, 2)\n{TASK.dialog}")
    assert (result.score, verify(tmp_path).verified) == (1, True)
