"""A graph network that scores branching candidates, and the submission that branches with it.

Gasse et al. (2019) pass messages along the LP's coefficients. This network passes them along the
simplex tableau, which says directly how each candidate moves with each nonbasic variable. So one
small layer is enough, a thousand samples train it, and NumPy runs it.
"""

import numpy as np

WEIGHTS = "weights.npz"
NONBASIC, LOOSE_ROWS = 128, 96
"""How many the network sees: the variables of least reduced cost, and the rows of least slack."""

COST, REDUCED_COST, VALUE, FRACTION, AT_LOWER, AT_UPPER = 0, 7, 8, 9, 10, 11
INCUMBENT, AVERAGE_INCUMBENT, IS_BASIC = 13, 14, 16
BIAS, IS_TIGHT, DUAL = 0, 2, 3


def dense_matrix(observation):
    shape = len(observation["row_features"]), len(observation["variable_features"])
    matrix = np.zeros(shape, np.float32)
    matrix[tuple(observation["edge_indices"].T)] = observation["edge_values"]
    return matrix


def tableau(variables, rows, matrix, is_basic):
    """Return how fast each basic variable falls as a nonbasic one enters, and at what cost.

    The nonbasic ones are variables at a bound, and then the slacks of the given, tight rows.
    """
    others = np.flatnonzero(~is_basic & (variables[:, AT_LOWER] != variables[:, AT_UPPER]))
    others = others[np.argsort(np.abs(variables[others, REDUCED_COST]))[:NONBASIC]]
    basis = matrix[:, is_basic].astype(float)
    # A degenerate LP has more tight rows than basic variables. Those with a dual value bind.
    weighted = basis.T * np.where(rows[:, DUAL] != 0, 1, 1e-3)
    inverse = np.linalg.solve(weighted @ basis + 1e-7 * np.eye(len(weighted)), weighted)
    inverse = inverse.astype(np.float32)
    entering = matrix[:, others] * (1 - 2 * variables[others, AT_UPPER])
    costs = np.concatenate((variables[others, REDUCED_COST], variables[is_basic, COST] @ inverse))
    return np.hstack((inverse @ entering, inverse)), np.abs(costs)


def mobility(rates, costs, room, loose_rows):
    """Return how easily each basic variable moves, in a quadratic model of the LP.

    As in an interior-point method, it resists entering at a high cost, and nearing a bound or a
    row. `loose_rows` are each divided by their slack.
    """
    eased = rates / (costs + 0.3)
    freedom = eased @ eased.T
    barrier = 0.01 * (loose_rows.T @ loose_rows + np.diag(room**-2))
    identity = np.eye(len(room), dtype=np.float32)
    return np.linalg.solve(identity + freedom @ barrier, freedom).diagonal().clip(1e-6)


def graph(observation, matrix):
    """Return the features of the candidates and of the nonbasic variables, and the edges."""
    variables, rows = observation["variable_features"], observation["row_features"]
    actions, pseudocosts = observation["action_set"], observation["pseudocosts"]
    is_tight, is_basic = rows[:, IS_TIGHT] > 0, variables[:, IS_BASIC] > 0
    is_basic[actions] = True
    rates, costs = tableau(variables, rows[is_tight], matrix[is_tight], is_basic)

    # Each column gets the length 1, and the costs the mean 1, so that no size or unit matters.
    lengths = np.sqrt(np.einsum("ij,ij->j", rates, rates)) + 1e-6
    rates, costs = rates / lengths, costs / lengths
    costs /= (unit := costs.sum() / (len(costs) + 1) + 1e-12)
    room = 0.55 - np.abs(variables[is_basic, FRACTION] - 0.5)
    blocking = np.sqrt((1 / room) @ rates**2)
    is_slack = np.arange(len(costs)) >= len(costs) - is_tight.sum()
    columns = np.log(costs + 0.01), costs, np.log(lengths + 0.01), blocking, is_slack

    used = np.flatnonzero(is_basic | (variables[:, VALUE] != 0))
    loose = matrix[:, used][~is_tight]
    slacks = np.abs(rows[~is_tight, BIAS] - loose @ variables[used, VALUE]) + 0.02
    nearest = np.argsort(slacks)[:LOOSE_ROWS]
    loose_rows = loose[nearest][:, is_basic[used]] / slacks[nearest, None]

    own, places = variables[actions], np.cumsum(is_basic)[actions] - 1
    fractions = own[:, FRACTION].clip(1e-3, 1 - 1e-3)
    gap = variables[:, COST] @ (variables[:, INCUMBENT] - variables[:, VALUE]) / unit
    has_incumbent = abs(observation["progress"][1]) < 1e20
    candidates = (
        *(fractions, np.log(fractions), np.log(1 - fractions)),
        *(own[:, INCUMBENT], own[:, AVERAGE_INCUMBENT], np.log(np.abs(own[:, COST]) / unit + 0.01)),
        np.log(mobility(rates, costs, room, loose_rows)[places]),
        np.log(pseudocosts / (pseudocosts.max() + 1e-30) + 1e-3),
        np.full(len(own), np.log(min(max(gap, 0.01), 100) if has_incumbent else 100)),
    )
    down, up = np.maximum(rates[places], 0), np.maximum(-rates[places], 0)
    edges = np.array((down, up, down * down, up * up))
    return np.array(candidates, np.float32).T, np.array(columns, np.float32).T, edges


def perceptron(weights, name, inputs):
    layers = sum(key.startswith(name) for key in weights) // 2
    for i in range(layers):
        inputs = inputs @ weights[f"{name}_weight{i}"] + weights[f"{name}_bias{i}"]
        inputs = inputs.clip(0) if i + 1 < layers else inputs
    return inputs


def logits(weights, candidates, columns, edges, xp=np):
    """Score each candidate. With `xp=torch`, the same code trains."""
    # Positive messages, whose sums the logarithm turns into soft versions of the ratio test.
    messages = xp.exp(perceptron(weights, "message", columns).clip(-15, 15))
    received = xp.log(edges @ messages + 1e-4)
    return perceptron(weights, "score", xp.hstack((candidates, *received)))[:, 0]


class Policy:
    def __init__(self, observation_space, action_space, path=WEIGHTS):
        self.weights = dict(np.load(path))
        self.edges = None, None

    def act(self, observation):
        edges = observation["edge_indices"], observation["edge_values"]
        shape = len(observation["row_features"]), len(observation["variable_features"])
        if not all(map(np.array_equal, edges, self.edges)) or shape != self.matrix.shape:
            self.edges, self.matrix = edges, dense_matrix(observation)
        scores = logits(self.weights, *graph(observation, self.matrix))
        return observation["action_set"][scores.argmax()]
