"""The robot's figures, its kinematics and `Grasp`.

They need only NumPy and import each other relatively, so that a submission can carry a copy.
"""
