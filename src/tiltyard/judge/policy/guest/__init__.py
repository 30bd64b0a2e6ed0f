"""What runs in a policy's process.

This folder is copied beside each submission, so it imports only NumPy, Gymnasium and msgspec.
"""
