"""One module for each request that a collector can be sent."""
