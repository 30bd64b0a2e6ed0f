"""What is to be played: the tasks, their seeds, and the seal over all that decides a score."""
