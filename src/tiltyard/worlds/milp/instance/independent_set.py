"""Maximum independent set with clique inequalities, after Bergman et al. (2016)."""

from dataclasses import dataclass, field
from enum import Enum
from itertools import chain
from typing import ClassVar

import numpy as np

from tiltyard.worlds.milp.engine.native import INFINITY
from tiltyard.worlds.milp.instance.base import (
    RandomFamily,
    member,
    require_number,
    require_size,
    require_whole,
)
from tiltyard.worlds.milp.problem import Columns, Problem, Rows
from tiltyard.worlds.milp.randomness import RandomGenerator

_Edge = tuple[int, int]


@dataclass(frozen=True, eq=False)
class IndependentSetGenerator(RandomFamily):
    """Generates maximum independent set problems on random graphs, with a variable `n_i` per node.

    Attributes:
        n_nodes: The number of nodes.
        graph_type: `"barabasi_albert"` or `"erdos_renyi"`.
        edge_probability: The probability of each edge in an Erdős-Rényi graph.
        affinity: The number of edges that each new node adds in a Barabási-Albert graph.
        rng: The random generator, which is copied.
    """

    class GraphType(Enum):
        """How the graph is drawn."""

        barabasi_albert = 0
        erdos_renyi = 1

    barabasi_albert: ClassVar = GraphType.barabasi_albert
    erdos_renyi: ClassVar = GraphType.erdos_renyi

    n_nodes: int = 500
    graph_type: GraphType | str = "barabasi_albert"
    edge_probability: float = 0.25
    affinity: int = 4
    rng: RandomGenerator | None = field(default=None, repr=False)

    def _check(self) -> None:
        require_whole("n_nodes", self.n_nodes, 1)
        vars(self)["graph_type"] = member(self.GraphType, "graph_type", self.graph_type)
        if self.graph_type is self.erdos_renyi:
            require_number("edge_probability", self.edge_probability, 0, 1)
            edges_per_node = self.edge_probability * self.n_nodes / 2
        else:
            require_whole("affinity", self.affinity, 1, self.n_nodes - 1)
            edges_per_node = self.affinity
        require_size(self.n_nodes * (3 + 3 * edges_per_node))

    def draw(self, random: np.random.Generator) -> Problem:
        is_uniform = self.graph_type is self.erdos_renyi
        edges = self._uniform_edges(random) if is_uniform else self._preferred_edges(random)
        neighbours: list[set[int]] = [set() for _ in range(self.n_nodes)]
        for first, second in edges:
            neighbours[first].add(second)
            neighbours[second].add(first)
        cliques = _partition(neighbours)
        clique_of = {node: number for number, clique in enumerate(cliques) for node in clique}
        rows = [
            *cliques,
            *(edge for edge in edges if clique_of[edge[0]] != clique_of[edge[1]]),
            *((node,) for node, others in enumerate(neighbours) if not others),
        ]
        sizes, members = np.array(list(map(len, rows))), np.fromiter(chain(*rows), np.int64)
        return Problem(
            f"IndependentSet-{self.n_nodes}",
            Columns.binary(np.ones(self.n_nodes)),
            Rows.of_sums(sizes, members, -INFINITY, 1),
            maximize=True,
            variable_names=[f"n_{node}" for node in range(self.n_nodes)],
        )

    def _uniform_edges(self, random: np.random.Generator) -> list[_Edge]:
        # The pairs are numbered (0, 1), (0, 2), (1, 2), (0, 3) and so on.
        firsts = np.arange(self.n_nodes + 1).cumsum() - np.arange(self.n_nodes + 1)
        count = random.binomial(firsts[-1], self.edge_probability)
        pairs = np.sort(random.choice(firsts[-1], count, replace=False))
        later = firsts.searchsorted(pairs, side="right") - 1
        return list(zip((pairs - firsts[later]).tolist(), later.tolist(), strict=True))

    def _preferred_edges(self, random: np.random.Generator) -> list[_Edge]:
        # A node is among the edges' ends as often as its degree.
        ends = [end for node in range(1, self.affinity + 1) for end in (0, node)]
        for node in range(self.affinity + 1, self.n_nodes):
            chosen: set[int] = set()
            while missing := self.affinity - len(chosen):
                chosen.update([ends[int(u * len(ends))] for u in random.random(missing).tolist()])
            for other in sorted(chosen):
                ends += (other, node)
        return list(zip(ends[::2], ends[1::2], strict=True))


def _partition(neighbours: list[set[int]]) -> list[tuple[int, ...]]:
    """Return cliques that hold each node once, grown greedily from the nodes of highest degree."""
    order = sorted(range(len(neighbours)), key=lambda node: -len(neighbours[node]))
    ranks = {node: rank for rank, node in enumerate(order)}
    remaining, cliques = set(order), []
    for centre in order:
        if centre in remaining:
            clique = [centre]
            for node in sorted(neighbours[centre] & remaining, key=ranks.__getitem__):
                if neighbours[node].issuperset(clique):
                    clique.append(node)
            remaining.difference_update(clique)
            cliques.append(tuple(clique))
    return cliques
