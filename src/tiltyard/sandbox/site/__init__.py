"""A folder for the `PYTHONPATH` of a process under Landlock."""
