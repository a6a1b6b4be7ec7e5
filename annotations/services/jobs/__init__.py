"""The job queue, and the running of jobs."""
