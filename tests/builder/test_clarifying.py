import runpy
import sys

import gymnasium
import numpy as np
import pytest

import tiltyard
from quick import evaluate
from tiltyard import InputError
from tiltyard.worlds import builder
from tiltyard.worlds.builder.clarifying.asker import missing_topics
from tiltyard.worlds.builder.clarifying.classifier import Classifier
from tiltyard.worlds.builder.clarifying.episode import macro_f1
from tiltyard.worlds.builder.clarifying.tasks import answer, vague_task

FINISH, COLOUR, COUNT, PLACE = ([0, 0, 0, number] for number in (7, 8, 9, 10))
ROW = [[x, -1, 3, 2] for x in (1, 2)]
VAGUE = builder.Task(dialog="<Architect> Build a row that runs west.", target=builder.to_grid(ROW))


def test_each_question_is_answered_and_paid_for():
    env = tiltyard.make_env("builder-clarify", tasks=[VAGUE])
    env.reset()
    steps = [env.step(action) for action in (COUNT, PLACE, COLOUR, COUNT, *ROW, FINISH)]
    assert steps[-1][0]["dialog"] == steps[-1][0]["instruction"]
    assert steps[-1][0]["dialog"].splitlines()[1:] == [
        *("<Builder> How many blocks?", "<Architect> Use 2 blocks."),
        *("<Builder> Where?", "<Architect> Start at (2, -1, 3)."),
        *("<Builder> Which colour?", "<Architect> Use green."),
    ]
    info = steps[-1][-1]
    assert info["metrics"]["questions"] == 4
    assert info["score"] == pytest.approx(sum(step[1] for step in steps)) == pytest.approx(0.8)
    assert env.reset()[0]["dialog"] == VAGUE.dialog


def test_the_right_shape_in_the_wrong_place_earns_nothing():
    env = gymnasium.make("tiltyard/Builder-v0", tasks=VAGUE, action_space="blocks", question_cost=1)
    env.reset()
    *_, info = [env.step(each) for each in ([0, -1, 0, 2], [1, -1, 0, 2], COLOUR, FINISH)][-1]
    assert (info["metrics"]["f1"], info["score"]) == (1, 0)


def test_any_task_has_answers():
    removal = builder.Task(dialog="Remove some.", start=VAGUE.target, target=VAGUE.start)
    answers = [answer(removal, topic) for topic in ("colour", "count", "place")]
    assert answers == ["It is green.", "It is 2 blocks.", "Start at (1, -1, 3)."]
    assert answer(builder.Task(dialog="", target=VAGUE.start), "count") == "There is nothing to do."


def test_vague_tasks_are_pinned_and_lack_what_their_label_says():
    tasks = [vague_task(seed, "task") for seed in range(80)]
    firsts = [missing_topics(task.instruction)[:1] for task in tasks]
    labels = [task.question_asked for task in tasks]
    assert firsts == [[] if at is None else [("colour", "count", "place")[at]] for at in labels]
    assert [labels.count(each) for each in (None, 0, 1, 2)] == [36, 29, 6, 9]


def test_asking_when_needed_beats_never_and_always_asking(tmp_path):
    never, always, needed = (
        evaluate(track="builder-clarify", baseline=name, limit=8, output_dir=tmp_path / name)
        for name in ("follower", "always-asker", "asker")
    )
    assert never.score < always.score == pytest.approx(0.85)
    assert needed.metrics["f1_exact"] == pytest.approx(1)
    assert needed.score > always.score


def labelled(name, dialog, asked=None, split="train"):
    task = builder.Task(id=name, dialog=dialog, target=VAGUE.start, split=split)
    choices = () if asked is None else ("Which colour?", "How tall?", "Facing\nwhere?")
    return task.with_context(question_choices=choices, question_asked=asked)


def test_the_questions_are_shown_only_after_the_decision():
    env = tiltyard.make_env("iglu-clarify", tasks=[labelled("a", "Build.", 1), labelled("b", "Hi")])
    assert env.reset(options={"task": "a"})[0]["questions"] == ""
    seen, _, terminated, *_ = env.step({"ask": 0, "ranking": [1]})
    assert (seen["questions"], terminated) == ("Which colour?\nHow tall?\nFacing where?", False)
    *_, info = env.step({"ask": 1, "ranking": [2, 2, 7, 1]})
    assert info["metrics"] == {"correct": 0, "mrr": 1 / 4}
    env.reset(options={"task": "b"})
    *_, terminated, _, info = env.step({"ask": 0, "ranking": []})
    assert (terminated, info["metrics"]) == (True, {"correct": 1})


def test_macro_f1_follows_its_definition():
    unclear, asks = np.random.default_rng(0).random((2, 200)) < [[0.2], [0.4]]
    f1s = [2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in ((unclear, asks), (~unclear, ~asks))]
    metrics = [{"correct": float(each)} for each in unclear == asks]
    assert macro_f1(metrics, np.where(unclear, 7.0, 1.0).tolist()) == pytest.approx(np.mean(f1s))


def test_the_command_fits_the_baseline_on_the_train_split_alone(tmp_path, monkeypatch):
    said = [
        ("Add something", 0),
        ("Add a red thingummy", 1),
        ("Add a red block in the centre", None),
    ]
    tasks = [labelled(f"{n} {text}", text, asked) for text, asked in said for n in range(8)]
    tasks += [labelled(f"test {n}", "Add a secret", 2, "test") for n in range(8)]
    builder.save_tasks(tasks, path := tmp_path / "tasks.jsonl")
    monkeypatch.setattr(sys, "argv", ["", str(path), str(weights := tmp_path / "new.json")])
    runpy.run_module("tiltyard.worlds.builder.clarifying", run_name="__main__")
    assert [word in weights.read_text() for word in ("thingummy", "secret")] == [True, False]
    space = tiltyard.make_env("iglu-clarify").observation_space
    result = evaluate(
        track="iglu-clarify",
        policy=Classifier(space, None, weights),
        tasks=path,
        split="train",
        output_dir=tmp_path,
    )
    assert (result.metrics["f1_macro"], result.metrics["mrr"]) == (1, 1)
    with pytest.raises(InputError, match="cannot load the asker's weights"):
        Classifier(space, None, path)


def test_the_shipped_baseline_on_the_real_questions(shared):
    tasks = builder.load_questions(shared / "data/iglu_singleturn.zip")
    unclear = [task for task in tasks if task.question_choices]
    assert (len(tasks), len(unclear)) == (6823, 890)
    assert unclear[0].question_choices[unclear[0].question_asked] == "Which color blocks?"
    env = tiltyard.make_env("iglu-clarify", tasks=tasks[:1])
    policy, asked, ranks = Classifier(env.observation_space, env.action_space), [], []
    for task in [task for task in unclear if task.split == "val"][:15]:
        seen = {"instruction": task.instruction, "grid": task.start, "questions": ""}
        asked.append(policy.act(seen)["ask"])
        ranking = policy.act(seen | {"questions": "\n".join(task.question_choices)})["ranking"]
        ranks.append(1 / (1 + ranking.tolist().index(task.question_asked)))
    assert min(np.mean(asked), np.mean(ranks)) > 0.25
