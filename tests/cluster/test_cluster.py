import json
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from extras import require
from loopback import run_on_loopback

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the extra ray")
CARTPOLE = Path(__file__).parents[1] / "foreign/cartpole.toml"
EVALUATE = [sys.executable, "-m", "tiltyard", "evaluate", "--baseline=random", "--track", CARTPOLE]


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_a_cluster_refuses_unfit_nodes_survives_a_lost_one_and_changes_no_byte(tmp_path, backend):
    run_on_loopback(sys.executable, Path(__file__).with_name("scenario.py"), tmp_path)


def test_a_local_ray_prints_the_result_alone(judge, tmp_path):
    done = run_on_loopback(
        *EVALUATE, "--ray=local", "--workers=2", "--json", "-o", tmp_path / "ray"
    )
    assert json.loads(done.stdout) == json.loads(judge(track=CARTPOLE, baseline="random").to_json())


def test_one_process_can_start_a_local_ray_again():
    program = """if True:
        from tiltyard.core.local_ray import import_ray, local_ray
        ray = import_ray()
        for number in (1, 2):
            with local_ray(num_cpus=1):
                print("got", ray.get(ray.put(number)))
    """
    assert run_on_loopback(sys.executable, "-c", program).stdout.split() == ["got", "1", "got", "2"]


def test_a_wrong_address_is_bad_input(tmp_path):
    done = run_on_loopback(*EVALUATE, "--ray=head", "-o", tmp_path, status=2)
    assert "no Ray cluster answers at 'head'" in done.stderr


@pytest.mark.slow
def test_a_contest_is_judged_through_ray(tmp_path):
    require("server")
    program = """if True:
        import pathlib, sys
        sys.path.append(sys.argv[1])
        from hosting import Server
        server = Server(pathlib.Path(sys.argv[2])).init().serve(workers=0)
        try:
            team = server.add_team("far")
            server.spawn("contest", "work", server.folder, "--ray=local", "--workers=1")
            print(server.audit(team.judged()).statuses)
        finally:
            server.stop()
    """
    done = run_on_loopback(sys.executable, "-c", program, Path(__file__).parents[1], tmp_path)
    assert done.stdout == "{'ok': 3}\n"
