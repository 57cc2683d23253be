"""Evaluate data that comes in batches: the accumulator, and the Dask graph."""
