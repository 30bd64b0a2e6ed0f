from tiltyard.testing import WorldConformance


class TestBranching(WorldConformance):
    track = "milp-branching"
    baseline = "pseudocost"
    steps = 2


class TestPrimal(WorldConformance):
    track = "milp-primal"
    baseline = "random"
    steps = 1


class TestConfig(WorldConformance):
    track = "milp-config"
    baseline = "pseudocost"
