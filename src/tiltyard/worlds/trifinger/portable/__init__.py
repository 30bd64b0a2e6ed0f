"""The robot's constants, its kinematics and dynamics, and the controllers.

These modules need only NumPy and use relative imports, so that a submission can include a copy.
"""
