"""How sure a value is: intervals, paired tests, and the same within groups."""
