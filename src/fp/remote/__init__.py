"""Has a host do a job, and takes in what it sends."""
