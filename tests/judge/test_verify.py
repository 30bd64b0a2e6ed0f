import random
import re

import pytest
from msgspec.structs import replace

import tiltyard
from forging import edit_json, elsewhere, rewrite
from quick import verify
from tiltyard import InputError
from tiltyard.judge.episode.log import Steps


@pytest.fixture
def result(judge):
    return judge(baseline="oracle", track="builder-oracle", limit=3)


@pytest.fixture
def log(result, output):
    return output / result.episodes[1].log


def edit_result(output, change):
    edit_json(output / "result.json", change)


def only_problem(run, **arguments):
    result = verify(run, **arguments)
    assert not result.verified
    (problem,) = result.problems
    return problem


def test_a_run_and_a_log_verify(result, output, log):
    for path in (output.parent, output, output / "result.json"):
        assert verify(path) == result
    assert verify(output, workers=2) == result
    alone = verify(log, track="builder-oracle")
    assert (alone.verified, alone.score, alone.episodes[0].task) == (True, 1, "generated-1")


def test_a_missing_log_is_named_and_forfeits(result, output, log):
    log.unlink()
    assert only_problem(output) == f"episodes/{log.name} (task 'generated-1'): the log is missing"
    assert verify(output).score < result.score


def test_every_flipped_bit_and_every_cut_is_found(log):
    data, source = log.read_bytes(), random.Random(0)
    for position in range(len(data)):
        flipped = bytes([data[position] ^ 1 << source.randrange(8)])
        for damaged in (data[:position], data[:position] + flipped + data[position + 1 :]):
            log.write_bytes(damaged)
            assert log.name in only_problem(log)
    log.write_bytes(data + b"\0")
    assert "cut short" in only_problem(log)


def with_first_action(steps, **changes):
    (first,), *others = steps.actions
    return replace(steps, actions=[[first | changes], *others])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h, s, e: [h, with_first_action(s, camera=[1, 1]), e], "state is not the one"),
        (lambda h, s, e: [h, with_first_action(s, camera=[90, 0]), e], "at step 0, action.*90"),
        (lambda h, s, e: [elsewhere(h), with_first_action(s, inventory=9), e], "at step 0, action"),
        (lambda h, s, e: [h, with_first_action(s, end=1), e], "1 actions for 0 live seats"),
        (lambda h, s, e: [h, e], "state is not the one"),
        (lambda h, s, e: [h, s], "cut short"),
        (lambda h, s, e: [h, s, e, e], "goes on after its end"),
        (lambda h, s, e: [h, h, s, e], "out of place"),
        (lambda h, s, e: [h, Steps([], b""), e], "out of place"),
        (lambda h, s, e: [s, e], "no header"),
        (lambda h, s, e: [replace(h, task=b"other"), s, e], "does not have the hash"),
        (lambda h, s, e: [replace(h, choices={}), s, e], "seats are agent"),
        (lambda h, s, e: [replace(h, rules=replace(h.rules, world="os")), s, e], "unknown world"),
    ],
)
def test_a_forged_log_is_refused(log, change, message):
    rewrite(log, change)
    assert re.search(message, only_problem(log))


def test_a_log_that_drifts_elsewhere_is_inexact_and_gets_the_replays_score(result, output, log):
    for episode in result.episodes:
        rewrite(output / episode.log, lambda h, s, e: [elsewhere(h), s, e])
    edit_result(output, lambda stored: stored["versions"].update(platform="another"))
    assert verify(output).verified
    rewrite(log, lambda h, s, e: [h, replace(s, actions=s.actions[:1]), e])
    drifted = verify(output)
    assert (drifted.verified, drifted.problems) == (False, [])
    assert [episode.inexact for episode in drifted.episodes] == [False, True, False]
    assert drifted.episodes[1].steps == 500, "stopping early must not pay"
    assert drifted.score < result.score


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r.update(score=0.5), "score is given as 0.5, but should be 1.0"),
        (lambda r: r.update(interval=[0.9, 1]), "interval is given as"),
        (lambda r: r["metrics"].update(f1_exact=0.5), "metrics.f1_exact is given as 0.5"),
        (lambda r: r["episodes"][1].update(score=0.5), "'generated-1'): score is given as 0.5"),
        (lambda r: r["episodes"][1].update(weight=99), "'generated-1'): weight is given as 99"),
        (lambda r: r["episodes"][1].update(inexact=True), "inexact is given as True"),
        (lambda r: r["episodes"].pop(1), "000001-generated-1.tlog: result.json leaves this"),
        (lambda r: r["episodes"].append(r["episodes"][0]), "has 4 episodes of 3 tasks"),
        (lambda r: r["episodes"].reverse(), "tasks.sha256 is given as"),
    ],
)
def test_an_edited_result_is_refused(result, output, change, message):
    edit_result(output, change)
    assert message in only_problem(output)


def test_other_edits_are_refused_too(result, output):
    (output / "reward.json").write_text('{"mean": 2, "median": 1, "std": 0}')
    assert only_problem(output) == "reward.json: mean is given as 2.0, but should be 1.0"
    edit_result(output, lambda stored: stored.update(seed=1))
    assert "seeds are not the expected ones" in verify(output).problems[0]
    edit_result(output, lambda stored: stored["rules"]["options"].update(max_steps=9))
    assert "rules.options.max_steps is given as 9" in verify(output).problems[0]


def test_a_track_tells_the_right_tasks_from_others(judge, result, output, log):
    assert verify(output, track="builder-oracle", limit=3).verified
    assert "3 tasks (generated) are not the track's 100" in only_problem(
        output, track="builder-oracle"
    )
    problems = verify(output, track="builder", limit=3).problems
    assert "rules.reveal_reward is given as True, but should be False" in problems
    assert "rules.options.target_in_obs is given as True, but should be False" in problems
    edit_result(output, lambda stored: stored["tasks"].update(source="real.zip"))
    assert "misnames the tasks" in only_problem(output, track="builder-oracle", limit=3)
    judge(baseline="oracle", track="builder-oracle", limit=3, seed=1)
    assert "seed is not" in verify(output, track="builder-oracle", limit=3).problems[0]
    assert "task 'generated-1' is not the track's" in only_problem(log, track="builder-oracle")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r.update(format=3), "Upgrade Tiltyard"),
        (lambda r: r.pop("episodes"), "missing required field `episodes`"),
        (lambda r: r["episodes"][0].update(log="../../other.tlog"), "not the name of a log"),
    ],
)
def test_an_unreadable_result_is_bad_input(result, output, change, message):
    edit_result(output, change)
    with pytest.raises(InputError, match=rf"result\.json.*{message}"):
        verify(output)


def test_rescoring_leaves_the_run_as_it_was(result, output):
    rescored = tiltyard.rescore(output, reward="(10 * F1Change()).named('f1') - Steps()")
    steps = [episode.steps for episode in result.episodes]
    assert [each.total for each in rescored.episodes] == pytest.approx([10 - n for n in steps])
    assert rescored.terms == pytest.approx({"f1": 10})
    assert verify(output) == result
    with pytest.raises(InputError, match=r"000000.*ZeroDivisionError.*`1 / Steps\(\)`"):
        tiltyard.rescore(output, reward="1 / Steps()")


def test_a_log_that_unpacks_to_too_much_is_refused(log, monkeypatch):
    rewrite(log, lambda h, s, e: [h, replace(s, digest=bytes(17 * 2**20)), e])
    assert log.stat().st_size < 5000
    assert "a frame may hold 16 MB" in only_problem(log)
    monkeypatch.setattr("tiltyard.judge.episode.log.MAX_LOG_BYTES", 2**20)
    rewrite(
        log.with_name("000000-generated-0.tlog"),
        lambda h, s, e: [h, replace(s, digest=bytes(2**20)), e],
    )
    assert "unpacks to more than 1 MB" in only_problem(log.with_name("000000-generated-0.tlog"))
