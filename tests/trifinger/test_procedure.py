"""The challenge's procedure, with the commands as a user types them."""

import json
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pytest

import tiltyard
from images import build_folder, copy_package
from quick import evaluate, verify
from tiltyard.core.track import builtin_tracks
from tiltyard.worlds import trifinger

LENGTH = 2000
GOALS = [[0, [0.05, 0, 0.08]]]

PACKAGE_XML = """<package format="3">
  <name>carrier</name><version>1.0.0</version><description>Carries.</description>
  <maintainer email="nobody@example.org">Nobody</maintainer><license>MIT</license>
  <export><build_type>ament_python</build_type></export>
</package>"""
# The module can be imported only once the package has been built.
SETUP = """
import setuptools
with open("/ws/builds", "a") as builds:
    builds.write("built\\n")
setuptools.setup(name="carrier", package_dir={"": "python"}, py_modules=["carrier"])
"""
# As in the challenge's image, it is the runscript that makes the software usable.
RUNSCRIPT = '#!/bin/sh\nexport PYTHONPATH=/opt/packages\nexec bash -c "$*"\n'
COLCON = """#!/usr/bin/python3
import sys
from colcon_core.command import main
sys.exit(main())
"""
TILTYARDS_PACKAGES = ("tiltyard", "numba", "llvmlite", "mujoco", "mujoco-core", "pillow")
COLCONS_PACKAGES = ("colcon_*", "catkin_pkg-*", "distlib-*", "empy-*", "packaging-*", "pyparsing-*")
COLCONS_PACKAGES += ("setuptools-*",)


@pytest.fixture
def command(tmp_path):
    def run(line, *more, status=0, folder=tmp_path):
        arguments = [sys.executable, "-m", *line.split(), *more]
        done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def short_track(tmp_path):
    text = builtin_tracks()["rrc-2021"].read_text().replace("count = 10", "count = 2")
    (tmp_path / "short.toml").write_text(f"{text}[options]\nepisode_length = {LENGTH}\n")
    return tmp_path / "short.toml"


def site_packages(python):
    return Path(sysconfig.get_path("purelib", "venv", {"base": python.parents[1]}))


def build_image(folder):
    """Return a .sif with Python, colcon, and what lies in `root/opt/packages`."""
    if not shutil.which("apptainer"):
        pytest.skip("needs Apptainer")
    build_folder(root := folder / "root")
    for name, text in {".singularity.d/runscript": RUNSCRIPT, "usr/bin/colcon": COLCON}.items():
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    build = ["apptainer", "--silent", "build", "--mksquashfs-args", "-noD -noF"]
    subprocess.run([*build, folder / "rrc2021.sif", root], check=True)
    shutil.rmtree(root)
    return folder / "rrc2021.sif"


@pytest.fixture(scope="module")
def tiltyard_image(tmp_path_factory, challenge_python):
    folder = tmp_path_factory.mktemp("image")
    packages = folder / "root/opt/packages"
    shutil.copytree(Path(tiltyard.__file__).parent, packages / "tiltyard")
    found = (site_packages(challenge_python).glob(f"{name}.dist-info") for name in COLCONS_PACKAGES)
    colcon = [Distribution.at(path) for paths in found for path in paths]
    for package in (*colcon, *map(distribution, TILTYARDS_PACKAGES)):
        copy_package(package, packages)
    yield build_image(folder)
    shutil.rmtree(folder)


def edit(folder, old, new):
    script = folder / "evaluate_policy.py"
    text = script.read_text()
    assert old in text
    script.write_text(text.replace(old, new, 1))


@pytest.fixture
def package(tmp_path):
    """What `init` writes, cut down to the short track."""
    tiltyard.init(tmp_path / "package", track="rrc-2021")
    edit(tmp_path / "package", "step_size=10,", f"step_size=10, episode_length={LENGTH},")
    return tmp_path / "package"


def make_ros_package(folder):
    (folder / "python").mkdir()
    (folder / "python/carrier.py").write_text("print(open('/ws/builds').read(), end='')")
    (folder / "package.xml").write_text(PACKAGE_XML)
    (folder / "setup.py").write_text(SETUP)
    edit(folder, "\ndef main(", "\nimport carrier\ndef main(")


def printed(output, episode):
    return (output / episode["log"]).with_suffix(".txt").read_text()


def test_the_template_plays_a_whole_episode_from_its_own_folder(command, tmp_path):
    env = trifinger.TriFingerEnv()
    env.step(env.reset()[0]["action"])
    command("tiltyard init --track rrc-2021 mine")
    line = "tiltyard evaluate --package . --output-dir out --limit 1 --no-playback --json"
    result = json.loads(command(line, folder=tmp_path / "mine").stdout)
    (episode,), output = result["episodes"], tmp_path / "mine/out/output"
    assert (result["rules"]["track"], result["verified"]) == ("rrc-2021", True)
    assert result["isolation"] != "none"
    assert list(result["versions"]["engines"]) == ["mujoco"]
    assert (episode["status"], episode["steps"]) == ("ok", 120_000)
    assert printed(output, episode) == f"Total reward: {episode['score']:.3f}\n", "nothing compiles"
    reward = json.loads((output / "reward.json").read_text())
    assert reward == {"mean": episode["score"], "median": episode["score"], "std": 0}


def test_a_ros_package_is_built_once_and_runs_in_the_image(
    command, package, short_track, tiltyard_image
):
    make_ros_package(package)
    line = "tiltyard evaluate -p package -o out --track short.toml --no-playback --json -s"
    result = json.loads(command(line, tiltyard_image).stdout)
    assert (result["isolation"], result["image"]["name"]) == ("apptainer", "rrc2021.sif")
    assert [episode["status"] for episode in result["episodes"]] == ["ok", "ok"]
    first, second = (printed(package.parent / "out/output", each) for each in result["episodes"])
    assert first.count("built") == second.count("built") > 0
    assert f"Total reward: {result['episodes'][1]['score']:.3f}" in second
    assert verify(package.parent / "out", track=short_track).verified
    assert not (package / "build").exists()


def test_a_failed_build_shows_colcons_words(package, short_track, tiltyard_image, tmp_path):
    make_ros_package(package)
    (package / "setup.py").write_text("raise OSError('no compiler')")
    with pytest.raises(tiltyard.InputError, match=r"(?s)colcon build failed.*no compiler"):
        evaluate(
            package=package,
            track=short_track,
            singularity_image=tiltyard_image,
            output_dir=tmp_path,
        )


def test_each_fault_of_a_script_costs_only_its_episode(tmp_path, short_track):
    """The script hands in logs that were played beforehand, as the organiser's goals tell it."""
    package, faults = tmp_path / "package", ["none", "goal", "short", "physics"]
    package.mkdir()
    tasks = {
        name: [[0, [0, 0, 0.04 + index / 1000]]]
        for index, name in enumerate([*faults, "nothing", "link", "crash"])
    }
    (tmp_path / "tasks.json").write_text(json.dumps(tasks))
    changes = [{}, {"goal_trajectory": GOALS}, {"episode_length": 1000}, {"cube_mass": (1, 1)}]
    totals = []
    for name, change in zip(faults, changes, strict=True):
        options = {"goal_trajectory": tasks[name], "episode_length": LENGTH} | change
        env = trifinger.TriFingerEnv(log_path=package / name, step_size=LENGTH, **options)
        env.reset()
        totals.append(env.step([0.55, 0.45, -1.35] + [0, 0.9, -1.7] * 2)[1])
    (package / "evaluate_policy.py").write_text(f"""
import json, os, shutil, sys
name = next(name for name, goals in {tasks}.items() if goals == json.loads(sys.argv[1]))
assert not os.path.exists({str(tmp_path / "tasks.json")!r}) and not os.access(".", os.W_OK)
assert os.listdir(os.path.dirname(sys.argv[2])) == []
if name == "link":
    os.symlink(os.path.abspath("none"), sys.argv[2])
elif name != "nothing":
    shutil.copy(name, sys.argv[2])
""")
    arguments = {"track": short_track, "tasks": tmp_path / "tasks.json"}
    result = evaluate(package=package, output_dir=tmp_path / "out", **arguments)
    honest, *failed = result.episodes
    assert (honest.status, honest.score) == ("ok", totals[0])
    expected = [
        ("invalid_log", "at step 0, the log has another goal"),
        ("invalid_log", "at step 1100, the log's states do not match its actions: it is short"),
        ("invalid_log", "the physics was changed"),
        ("invalid_log", "stored no log"),
        ("invalid_log", "stored no log"),
        ("crashed", "FileNotFoundError"),
    ]
    for episode, (status, words) in zip(failed, expected, strict=True):
        assert (episode.status, episode.score) == (status, -120_000)
        assert words in episode.message
    assert verify(tmp_path / "out", **arguments) == result


def test_verify_replays_one_log_against_a_trajectory(command, tmp_path, short_track):
    env = trifinger.TriFingerEnv(
        GOALS, log_path=tmp_path / "log.p", step_size=LENGTH, episode_length=LENGTH
    )
    _, total, *_ = env.step(env.reset()[0]["action"])
    line = "tiltyard verify log.p --track short.toml --json --trajectory"
    assert json.loads(command(line, json.dumps(GOALS)).stdout)["score"] == total
    (problem,) = verify(tmp_path / "log.p", trajectory=json.dumps(GOALS)).problems
    assert "at step 2000, the log ends, short of the episode's 120000 steps" in problem


def test_a_track_that_offers_no_choice_takes_only_its_own_options(tmp_path):
    options = '[options]\nepisode_length = 100\naction_type = "torque"'
    (tmp_path / "fixed.toml").write_text(
        f'world = "trifinger"\nscript = true\ntasks.count = 1\n{options}'
    )
    problems = []
    for action_type in ("torque", "position"):
        options = {"action_type": action_type, "step_size": 100, "episode_length": 100}
        env = trifinger.TriFingerEnv(GOALS, log_path=tmp_path / "log.p", **options)
        env.step(env.reset()[0]["action"])
        problems += verify(
            tmp_path / "log.p", track=tmp_path / "fixed.toml", trajectory=json.dumps(GOALS)
        ).problems
    assert [
        "not played as the track allows" in each and "action_type" in each for each in problems
    ] == [True]


@pytest.fixture
def challenge_package(tmp_path):
    trifinger.save_grasp(folder := tmp_path / "package")
    (folder / "policy.py").unlink(), (folder / "submission.toml").unlink()
    shutil.copy(Path(__file__).with_name("challenge_policy.py"), folder / "evaluate_policy.py")
    return folder


def the_challenges_own_score(python, log, length):
    program = f"""
from trifinger_simulation.tasks import move_cube_on_trajectory as task
from trifinger_simulation.tasks.move_cube_on_trajectory.replay_action_log import replay_action_log
task.EPISODE_LENGTH = {length}
print(replay_action_log({str(log)!r}, {GOALS}))
"""
    return float(subprocess.check_output([python, "-c", program]).split()[-1])


def test_a_package_for_release_2_scores_as_its_own_replay_says(
    command, challenge_package, challenge_python, short_track, tmp_path
):
    edit(challenge_package, "    env = ", f"    envs.mct.EPISODE_LENGTH = {LENGTH}\n    env = ")
    (tmp_path / "goal.json").write_text(json.dumps({"goal": GOALS}))
    line = "tiltyard evaluate -p package -o out --track short.toml --tasks goal.json --no-playback"
    result = json.loads(command(f"{line} --json --python", challenge_python).stdout)
    assert result["verified"]
    assert result["submission"]["choices"]["engine"] == "pybullet-2.0.0"
    assert "pybullet" in result["versions"]["engines"]
    script = [challenge_python, "evaluate_policy.py", json.dumps(GOALS), tmp_path / "log.p"]
    subprocess.run(script, cwd=challenge_package, check=True)
    expected = the_challenges_own_score(challenge_python, tmp_path / "log.p", LENGTH)
    assert result["score"] == pytest.approx(expected, rel=1e-12)
    assert result["score"] > 0.8 * LENGTH * trifinger.goal_reward((0, 0, 0.0335), GOALS[0][1])


@pytest.mark.slow
def test_the_challenges_command_judges_a_package_unchanged(
    command, challenge_package, challenge_python, tmp_path
):
    shutil.copytree(site_packages(challenge_python), tmp_path / "root/opt/packages")
    build_image(tmp_path)
    make_ros_package(challenge_package)
    line = "tiltyard evaluate --singularity-image rrc2021.sif --package package --output-dir out"
    result = json.loads(command(f"{line} --limit 1 --no-playback --json").stdout)
    (episode,) = result["episodes"]
    assert (episode["status"], episode["steps"], result["verified"]) == ("ok", 120_000, True)
    assert episode["score"] > -15_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least", "most"), [("grasp", -6000, 0), ("idle", -38_000, -30_000)]
)
def test_the_baselines_on_ten_trajectories(tmp_path, name, least, most):
    result = evaluate(baseline=name, track="trifinger", output_dir=tmp_path)
    assert len(result.episodes) == 10
    assert least < result.score < most
