"""Worker processes, here or on Ray, and the queue in which batches of jobs take turns."""
