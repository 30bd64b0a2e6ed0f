import json
import shutil
import zipfile
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from tiltyard import InputError
from tiltyard.worlds import builder

LINE = '{"id": "a", "dialog": "<Architect> One red.", "start": [], "target": [[0, -1, 2, 3]]}'
RED, BLUE = [0, 63, 2, 60], [1, 63, 2, 86]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def world_file(*blocks):
    return json.dumps({"worldEndingState": {"blocks": blocks}, "tape": ""})


def test_the_real_single_turn_data(iglu_tasks):
    assert Counter(task.split for task in iglu_tasks) == {"train": 2684, "val": 344, "test": 567}
    assert len({task.group for task in iglu_tasks}) == 32
    changed = [np.count_nonzero(task.start != task.target) for task in iglu_tasks]
    assert (np.median(changed), max(changed)) == (4, 40)
    assert sum(not task.start.any() for task in iglu_tasks) == 226
    assert sum(task.start[:2, 5, 5].any() for task in iglu_tasks) == 1022
    assert sum(task.weight > cells for task, cells in zip(iglu_tasks, changed, strict=True)) == 407
    assert all(task.dialog.startswith("<Architect> ") for task in iglu_tasks)


def test_the_real_dialogue_corpus(corpus):
    tasks = corpus
    assert len(tasks) == 6682
    assert {task.split for task in tasks} == {"train", "val", "test", None}
    assert any(task.target[8].any() for task in tasks), "the top layer is kept"
    for before, task in pairwise(tasks):
        if not task.id.endswith("/turn-1"):
            assert np.array_equal(task.start, before.target)
            assert task.dialog == f"{before.dialog}\n{task.instruction}"
            assert len(task.last_edits) == np.count_nonzero(before.start != before.target)


@pytest.fixture
def single_turn(tmp_path):
    start, targets = "initial/builder-data/1-c18/step-2", "target_world_states/builder-data"
    files = {start: world_file(RED)}
    rows = ["GameId,InitializedWorldPath,InputInstruction,IsInstructionClear"]
    games = [("Yes", [RED, BLUE], [BLUE, RED]), ("No", [BLUE], [BLUE]), ("Yes", [BLUE], [RED])]
    for game, (clear, authored, rebuilt) in enumerate([*games, ("Yes", [RED], [RED])]):
        rows += [f'CQ-game-{game},{start},"Add blue,$$east",{clear}'] * 2
        files[f"{targets}/actionHit/game-{game}/game-{game}-step-action"] = world_file(*authored)
        files[f"{targets}/cq-game-{game}/step-1-c18"] = world_file(*rebuilt)
    files["clarifying_questions_train.csv"] = "\n".join(rows)
    return write(tmp_path / "data/singleturn", files)


def test_single_turn_keeps_clear_instructions_that_a_second_person_rebuilt(single_turn, tmp_path):
    (task,) = builder.load_tasks(single_turn)
    assert (task.id, task.group, task.split) == ("CQ-game-0", "c18", "test")
    assert task.dialog == task.instruction == "<Architect> Add blue,\neast"
    assert builder.edits_between(task.start, task.target) == [(1, -1, 2, 1)]
    archive = shutil.make_archive(tmp_path / "packed", "zip", single_turn.parent)
    with zipfile.ZipFile(archive, "a") as packed:
        packed.writestr("__MACOSX/singleturn/clarifying_questions_train.csv", b"\0\5")
    assert builder.load_tasks(archive) == builder.load_tasks(single_turn.parent, "Test") == [task]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "My export\n\n" + text.replace("\n", "\n,,,\n"),
        lambda text: text.replace(",", ";").replace("blue;", "blue,"),
        lambda text: text.replace("GameId", " game id").replace("Yes", "TRUE"),
    ],
)
def test_an_index_saved_by_a_spreadsheet(single_turn, resave):
    clean = builder.load_tasks(single_turn)
    index = single_turn / "clarifying_questions_train.csv"
    index.write_bytes(resave(index.read_text()).encode())
    assert builder.load_tasks(single_turn) == clean


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("initial/builder-data/1-c18/step-2", "{", "step-2: Input data was truncated"),
        ("initial/builder-data/1-c18/step-2", world_file([0, 63, 0, 1]), "step-2: the block id 1"),
        ("clarifying_questions_train.csv", "GameId\n", "csv: the header lacks the columns Init"),
    ],
)
def test_a_broken_dataset_names_the_file(single_turn, name, content, message):
    with pytest.raises(InputError, match=message):
        builder.load_tasks(write(single_turn, {name: content}))


def test_the_multi_turn_layout(tmp_path):
    index = """\
PartitionKey,structureId,StepId,IsHITQualified,instruction,Answer4ClarifyingQuestion,ClarifyingQuestion
1-c59,c59,10,True,,,
1-c59,c59,1,True,Hello,,
1-c59,c59,2,True,,,
1-c59,c59,3,True,Add a block,,
1-c59,c59,4,True,,,Which colour?
1-c59,c59,5,True,,Red,
1-c59,c59,6,True,,,
1-c59,c59,7,False,Spam,,
1-c59,c59,9,True,Now blue,,
1-c59,c59,11,True,Its grid is missing,,
1-c59,c59,12,True,,,
1-c59,c59,14,True,,,
"""
    grids = {2: [], 6: [RED], 10: [RED, BLUE], 14: [BLUE]}
    files = {f"builder-data/1-c59/step-{step}": world_file(*grid) for step, grid in grids.items()}
    first, second = builder.load_tasks(write(tmp_path, {"dialogs.csv": index, **files}), "val")
    assert first.instruction.split("\n") == [
        "<Architect> Hello",
        "<Architect> Add a block",
        "<Builder> Which colour?",
        "<Architect> Red",
    ]
    assert not first.start.any()
    assert np.array_equal(second.start, first.target)
    assert second.dialog == f"{first.dialog}\n<Architect> Now blue"
    assert second.instruction == "<Architect> Now blue"


def test_the_corpus_is_cut_into_turns_despite_its_glitches(tmp_path):
    def moment(utterances, *heights):
        blocks = [
            {"AbsoluteCoordinates": {"X": 0, "Y": y, "Z": 0}, "Type": "cwc_minecraft_red_rn"}
            for y in heights
        ]
        return {
            "ChatHistory": [f"<Architect> {n}" for n in range(utterances)],
            "BlocksInGrid": blocks,
            "BuilderPosition": {"X": len(heights), "Y": 1, "Z": 30, "Yaw": -270, "Pitch": 20},
        }

    moments = [moment(2), moment(2, 3), moment(2, 1, 2, 3), moment(3), moment(4, 1, 2, 3)]
    moments += [moment(4, 1, 2, 3, 9), moment(4, 1, 2, 3, 9, 10)]
    files = {
        "logs/B0-A0-C7-1/postprocessed-observations.json": json.dumps({"WorldStates": moments}),
        "splits.json": '{"val": ["C7"]}',
    }
    first, second = builder.load_tasks(write(tmp_path, files))
    assert (first.id, first.group, first.split, first.weight) == (
        "B0-A0-C7-1/turn-1",
        "C7",
        "val",
        3,
    )
    assert second.instruction == "<Architect> 2\n<Architect> 3"
    assert (first.last_edits, [edit.y for edit in second.last_edits]) == ((), [1, -1, 0])
    # Where the builder was when the Architect spoke, and not where it went to build.
    assert second.builder_pose == (2.5, 0.12, 8, -20, 270)
    assert builder.edits_between(second.start, second.target) == [(0, 7, 0, 3)]


def test_saved_tasks_load_again(tmp_path):
    tasks = builder.generate_tasks(20)
    builder.save_tasks(tasks, tmp_path / "tasks.jsonl")
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "tasks.jsonl")
    for path in (tmp_path / "tasks.jsonl", tmp_path, archive):
        assert builder.load_tasks(path) == tasks


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{LINE}\r\n\r\n",
        f"\n  {LINE}  \r",
        LINE.replace('"target"', '"Target"').replace("3]]", '" Red"]]'),
        LINE.replace('"start": [], ', "").replace("2, 3", '2.0, "3"'),
        LINE.replace('"<Architect> One red."', '["<Architect> One red."], "author": "me"'),
    ],
)
def test_task_files_as_people_type_them(tmp_path, text):
    write(tmp_path, {"clean.jsonl": LINE, "typed.JSONL": text})
    assert builder.load_tasks(tmp_path / "typed.JSONL") == builder.load_tasks(
        tmp_path / "clean.jsonl"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no tasks"),
        (f"{LINE}\n{LINE}", "2 tasks have the id 'a'"),
        (f"\n{LINE[:-1]}", "line 2: not valid JSON"),
        (f"[{LINE}]", "line 1: .* is not a task"),
        (LINE.replace("start", "strat"), "Did you mean 'start'"),
        (LINE.replace('"id"', '"splt": "val", "id"'), "Did you mean 'split'"),
        (LINE.replace('"id"', '"split": "tset", "id"'), "Did you mean 'test'"),
        (LINE.replace("target", "goal"), "missing key `target`"),
        (LINE.replace("-1", "63"), r"line 1: target: \[0, 63, 2, 3\] is outside the zone"),
        (LINE.replace("3]]", '"pink"]]'), "unknown colour 'pink'"),
        (LINE.replace("3]]", "3], [0, -1, 2, 1]]"), "both red and blue"),
        (LINE.replace(", 3]]", "]]"), r"\[0, -1, 2\] is not a block"),
        (LINE.replace("One", "\\ud800"), "remove the lone surrogate"),
        (LINE.encode("utf-16"), "Save the file as UTF-8"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(" " * 2_000_000, "longer than", id="long"),
    ],
)
def test_a_broken_task_file_names_the_line_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"tasks.jsonl: .*{message}"):
        builder.load_tasks(write(tmp_path, {"tasks.jsonl": content}) / "tasks.jsonl")


def test_other_mistakes(tmp_path):
    write(tmp_path, {"a/tasks.jsonl": LINE, "b/cut.zip": b"PK\3\4"})
    with pytest.raises(InputError, match="no task has a split"):
        builder.load_tasks(tmp_path / "a", "test")
    with pytest.raises(InputError, match="not a complete zip"):
        builder.load_tasks(tmp_path / "b/cut.zip")
    with pytest.raises(InputError, match=r"holds no tasks\. Expected IGLU's"):
        builder.load_tasks(tmp_path / "b")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (np.zeros((11, 11, 9)), r"shape \(9, 11, 11\).*not float64 of shape \(11, 11, 9\)"),
        (np.full((9, 11, 11), 7), r"target\[0, 0, 0\] is 7"),
        (np.full((9, 11, 11), 256), "is 256"),
        (np.full((9, 11, 11), 0.5), "is 0.5"),
        (np.full((9, 11, 11), np.nan), "is nan"),
    ],
)
def test_a_bad_grid_never_reaches_the_engine(target, message):
    with pytest.raises(InputError, match=message):
        builder.Task(dialog="", target=target)
