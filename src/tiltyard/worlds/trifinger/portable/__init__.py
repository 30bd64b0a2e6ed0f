"""The robot's figures, its kinematics and dynamics, and the controllers.

They need only NumPy and import each other relatively, so that a submission can carry a copy.
"""
