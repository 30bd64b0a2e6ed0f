"""The stages that a SCIP solver goes through."""

from enum import IntEnum


class Stage(IntEnum):
    """A solver that is paused, or has hit a limit, is still `Solving`."""

    Init = 0
    Problem = 1
    Transforming = 2
    Transformed = 3
    InitPresolve = 4
    Presolving = 5
    ExitPresolve = 6
    Presolved = 7
    InitSolve = 8
    Solving = 9
    Solved = 10
    ExitSolve = 11
    FreeTrans = 12
    Free = 13
