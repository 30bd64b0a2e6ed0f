import py_compile
import shutil
from importlib.util import cache_from_source

from tiltyard.worlds.foreign.loading import Code


def test_only_the_source_that_a_seal_covers_runs(tmp_path):
    (tmp_path / "planted.py").write_text("make = value = 0 / 0")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    planted = py_compile.compile(tmp_path / "planted.py", invalidation_mode=unchecked)
    (tmp_path / "sealed_env.py").write_text("import sealed_part\nmake = lambda: sealed_part.value")
    (tmp_path / "sealed_part.py").write_text("value = 7")
    for name in ("sealed_env.py", "sealed_part.py"):
        shutil.copy(planted, cache_from_source(tmp_path / name))
    assert Code(tmp_path / "sealed_env.py").load("make")() == 7
