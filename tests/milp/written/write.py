"""Writes the same models with five modelling tools, into `files.json`. The tests only read that.

pip install highspy mip ortools pulp pyomo
python tests/milp/written/write.py
"""

import gzip
import json
import subprocess
import sys
import tempfile
from math import inf
from pathlib import Path

# A variable is (lower, upper, is integer, cost), and a row (lower, {variable: factor}, upper).
MODELS = {
    "plan": {
        "maximize": True,
        "constant": 10,
        "variables": {
            "y[0,a]": (0, 1, True, 3),
            "y[1,b]": (0, 1, True, 6),
            "count": (0, inf, True, 2),
            "slack": (-inf, inf, False, -1),
        },
        "rows": {
            "one[0]": (-inf, {"y[0,a]": 1, "y[1,b]": 1}, 1),
            "band": (2, {"count": 2, "y[1,b]": 1}, 8.5),
            "link": (-7.5, {"slack": 1, "count": -1}, inf),
        },
        "optimum": 26.5,
    },
    "diet": {
        "maximize": False,
        "constant": -4.5,
        "variables": {
            "x[1,2]": (-5, 5, True, 2),
            "debt": (-inf, -2, False, -1),
            "shift": (-inf, inf, True, 1),
            "fixed": (3, 3, False, 1),
            "unused": (1, 4, False, 0),
        },
        "rows": {
            "band": (-6.5, {"x[1,2]": 2, "fixed": 0.5}, 20),
            "same": (-7, {"shift": 1, "x[1,2]": -1}, -7),
            "floor": (-40, {"debt": 1, "shift": 1}, inf),
        },
        "optimum": -18.5,
    },
    "names": {
        "maximize": True,
        "constant": 0,
        "variables": {
            "flow[New_York,São_Paulo]": (0, 4, True, 1),
            "x[1][2]": (0, 1, True, 2),
            "z(3,4)": (0, 2.5, False, 4),
            "e1": (0, 1, True, 8),
            "t[-1]": (0, 1, True, 16),
            "at[8:30]": (0, 1, True, 32),
        },
        "rows": {"cap[a,1]": (-inf, {"flow[New_York,São_Paulo]": 1, "x[1][2]": 2, "e1": 1}, 4)},
        "optimum": 69,
    },
}


def finite(bound):
    return bound if abs(bound) < inf else None


def total(factors, x):
    return sum(factor * x[name] for name, factor in factors.items())


def objective(model, x):
    return sum(each[3] * x[name] for name, each in model["variables"].items()) + model["constant"]


def one_sided(model, x):
    for name, (low, factors, high) in model["rows"].items():
        if low == high:
            yield total(factors, x) == low, name
            continue
        if low > -inf:
            yield total(factors, x) >= low, f"{name}_low"
        if high < inf:
            yield total(factors, x) <= high, name


def pulp(model):
    import pulp

    problem = pulp.LpProblem("model", pulp.LpMaximize if model["maximize"] else pulp.LpMinimize)
    x = {
        name: pulp.LpVariable(name, finite(low), finite(high), "Integer" if whole else "Continuous")
        for name, (low, high, whole, _) in model["variables"].items()
    }
    problem += objective(model, x)
    for row in one_sided(model, x):
        problem += row
    problem.writeLP("pulp.lp")
    problem.writeMPS("pulp.mps")
    problem.writeMPS("pulp-objsense.mps", with_objsense=True)


def pyomo(model):
    import pyomo.environ as pyo

    problem, x = pyo.ConcreteModel(), {}
    for name, (low, high, whole, _) in model["variables"].items():
        x[name] = pyo.Var(
            bounds=(finite(low), finite(high)), domain=[pyo.Reals, pyo.Integers][whole]
        )
        problem.add_component(name, x[name])
    sense = pyo.maximize if model["maximize"] else pyo.minimize
    problem.value = pyo.Objective(expr=objective(model, x), sense=sense)
    for name, (low, factors, high) in model["rows"].items():
        row = pyo.Constraint(expr=(finite(low), total(factors, x), finite(high)))
        problem.add_component(name, row)
    for suffix in ("lp", "mps"):
        problem.write(f"pyomo.{suffix}", io_options={"symbolic_solver_labels": True})
        problem.write(f"pyomo-numbered.{suffix}")


def mip(model):
    import mip

    problem = mip.Model("model", mip.MAXIMIZE if model["maximize"] else mip.MINIMIZE)
    x = {
        name: problem.add_var(name, low, high, var_type=mip.INTEGER if whole else mip.CONTINUOUS)
        for name, (low, high, whole, _) in model["variables"].items()
    }
    problem.objective = objective(model, x)
    for row in one_sided(model, x):
        problem.add_constr(*row)
    problem.write("mip.lp")
    problem.write("mip.mps")
    (packed,) = Path().glob("mip.mps*.gz")
    Path("mip.mps").write_bytes(gzip.decompress(packed.read_bytes()))
    packed.unlink()


def ortools(model):
    from ortools.linear_solver import pywraplp

    problem = pywraplp.Solver.CreateSolver("SCIP")
    x = {name: problem.Var(*each[:3], name) for name, each in model["variables"].items()}
    (problem.Maximize if model["maximize"] else problem.Minimize)(objective(model, x))
    for name, (low, factors, high) in model["rows"].items():
        row = problem.RowConstraint(low, high, name)
        for variable, factor in factors.items():
            row.SetCoefficient(x[variable], factor)
    Path("ortools.lp").write_text(problem.ExportModelAsLpFormat(False))
    Path("ortools.mps").write_text(problem.ExportModelAsMpsFormat(False, False))


def highs(model):
    import highspy

    problem, kinds = highspy.Highs(), highspy.HighsVarType
    problem.silent()
    x = {
        name: problem.addVariable(low, high, cost, [kinds.kContinuous, kinds.kInteger][whole], name)
        for name, (low, high, whole, cost) in model["variables"].items()
    }
    problem.changeObjectiveOffset(model["constant"])
    if model["maximize"]:
        problem.changeObjectiveSense(highspy.ObjSense.kMaximize)
    for name, (low, factors, high) in model["rows"].items():
        problem.addConstr(low <= total(factors, x) <= high, name)
    problem.writeModel("highs.mps")
    problem.writeModel("highs.lp")


def main():
    texts = {}
    for name in MODELS:
        with tempfile.TemporaryDirectory() as folder:
            # OR-Tools and HiGHS cannot share a process.
            for tool in ("pulp", "pyomo", "mip", "ortools", "highs"):
                command = [sys.executable, Path(__file__).absolute(), tool, name]
                subprocess.run(command, cwd=folder, check=True)
            for path in sorted(Path(folder).iterdir()):
                texts[f"{name}/{path.name}"] = path.read_text("utf-8")
    Path(__file__).with_name("files.json").write_text(json.dumps(texts, indent=0) + "\n")


if __name__ == "__main__":
    globals()[sys.argv[1]](MODELS[sys.argv[2]]) if sys.argv[1:] else main()
