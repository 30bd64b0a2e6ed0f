"""What the observation functions return. All features are float64.

In each record, `variable_names[j]` is the file's name for the variable with the index j.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, ClassVar

from tiltyard.worlds.milp.engine import khalil
from tiltyard.worlds.milp.engine.binding import Floats
from tiltyard.worlds.milp.engine.node import Indices

_TYPES = [f"is_type_{kind}" for kind in ("binary", "integer", "implicit_integer", "continuous")]
_SPREAD = ("mean", "stddev", "min", "max")
_SIGNS = ("pos", "neg")


def columns(qualname: str, *names: str) -> Any:
    """Return an enum that numbers a record's features."""
    numbered = [(name, column) for column, name in enumerate(names)]
    return IntEnum(qualname.partition(".")[2], numbered, module=__package__, qualname=qualname)


def _each(prefixes: Iterable[str], suffixes: Iterable[str]) -> list[str]:
    return [f"{prefix}_{suffix}" for prefix in prefixes for suffix in suffixes]


@dataclass(eq=False)
class coo_matrix:  # noqa: N801 (Ecole's name)
    """A sparse matrix, with `values[k]` in row `indices[0, k]` and column `indices[1, k]`."""

    values: Floats
    indices: Indices
    shape: list[int]

    @property
    def nnz(self) -> int:
        """The number of entries."""
        return len(self.values)


@dataclass(eq=False)
class NodeBipartiteObs:
    """A node's LP as a graph (Gasse et al., 2019), with a row `a.x <= b` for each finite side.

    Attributes:
        variable_features: Shape (variables, 19). The two incumbent features are NaN without one.
        row_features: Shape (rows, 5).
        edge_features: Shape (rows, variables). Each row's coefficients, divided by their norm.
    """

    VariableFeatures: ClassVar = columns(
        "NodeBipartiteObs.VariableFeatures",
        *("objective", *_TYPES, "has_lower_bound", "has_upper_bound", "normed_reduced_cost"),
        *("solution_value", "solution_frac"),
        *("is_solution_at_lower_bound", "is_solution_at_upper_bound", "scaled_age"),
        *("incumbent_value", "average_incumbent_value"),
        *_each(["is_basis"], ("lower", "basic", "upper", "zero")),
    )
    RowFeatures: ClassVar = columns(
        "NodeBipartiteObs.RowFeatures",
        *("bias", "objective_cosine_similarity", "is_tight", "dual_solution_value", "scaled_age"),
    )

    variable_features: Floats
    row_features: Floats
    edge_features: coo_matrix
    variable_names: tuple[str, ...] = field(repr=False)


@dataclass(eq=False)
class MilpBipartiteObs:
    """A problem as a graph, to be minimised, with a row `a.x <= b` for each finite side.

    Attributes:
        variable_features: Shape (variables, 9). An infinite bound is given as 0.
        constraint_features: Shape (rows, 1).
        edge_features: Shape (rows, variables).
    """

    VariableFeatures: ClassVar = columns(
        "MilpBipartiteObs.VariableFeatures",
        *("objective", *_TYPES, "has_lower_bound", "has_upper_bound", "lower_bound", "upper_bound"),
    )
    ConstraintFeatures: ClassVar = columns("MilpBipartiteObs.ConstraintFeatures", "bias")

    variable_features: Floats
    constraint_features: Floats
    edge_features: coo_matrix
    variable_names: tuple[str, ...] = field(repr=False)


@dataclass(eq=False)
class Khalil2016Obs:
    """Branching candidates as Khalil et al. (2016) describe them.

    Attributes:
        features: Shape (variables, 72). The row of a variable that is not a candidate is NaN.
    """

    n_static_features: ClassVar = khalil.STATIC
    n_dynamic_features: ClassVar = khalil.DYNAMIC
    Features: ClassVar = columns(
        "Khalil2016Obs.Features",
        *("obj_coef", "obj_coef_pos_part", "obj_coef_neg_part", "n_rows"),
        *_each(["rows_deg"], _SPREAD),
        *_each(("rows_pos_coefs", "rows_neg_coefs"), ("count", *_SPREAD)),
        *("slack", "ceil_dist"),
        *_each(["pseudocost"], ("up", "down", "ratio", "sum", "product")),
        *_each(["n_cutoff"], ("up", "down", "up_ratio", "down_ratio")),
        *_each(["rows_dynamic_deg"], (*_SPREAD, "mean_ratio", "min_ratio", "max_ratio")),
        *_each((f"coef_{sign}_rhs_ratio" for sign in _SIGNS), ("min", "max")),
        *_each((f"{a}_coef_{b}_coef_ratio" for a in _SIGNS for b in _SIGNS), ("min", "max")),
        *_each((f"active_coef_weight{n}" for n in "1234"), ("count", "sum", *_SPREAD)),
    )

    features: Floats
    variable_names: tuple[str, ...] = field(repr=False)


@dataclass(eq=False)
class Hutter2011Obs:
    """A problem as Hutter et al. (2011) describe it.

    Attributes:
        features: Shape (33,). The four features of the LP relaxation are NaN if it has no optimum.
    """

    Features: ClassVar = columns(
        "Hutter2011Obs.Features",
        *("nb_variables", "nb_constraints", "nb_nonzero_coefs"),
        *_each(
            ("variable_node_degree", "constraint_node_degree", "node_degree"),
            ("mean", "max", "min", "std"),
        ),
        *("node_degree_25q", "node_degree_75q", "edge_density"),
        *("lp_slack_mean", "lp_slack_max", "lp_slack_l2", "lp_objective_value"),
        *_each(["objective_coef"], ("m_std", "n_std", "sqrtn_std")),
        *_each(
            ("constraint_coef", "constraint_var_coef", "discrete_vars_support_size"),
            ("mean", "std"),
        ),
        *("ratio_unbounded_discrete_vars", "ratio_continuous_vars"),
    )

    features: Floats
    variable_names: tuple[str, ...] = field(repr=False)
