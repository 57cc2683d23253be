"""Many groups and resamples of the same rows at once.

A part is one group under one weighting of its rows. The classes here offer the methods of the rows
that they wrap, and return the same summaries with two leading axes: resample, then group.
"""
