"""Type aliases shared by the whole package."""

from typing import Any, TypeAlias

import numpy as np

# numpy's stubs type much of its arithmetic as Any, which this lets a formula return.
Array: TypeAlias = np.ndarray[Any, Any] | Any

# Lists, numpy, pandas, polars, pyarrow, torch or scipy.sparse: they share no protocol.
Data: TypeAlias = Any

# A class label: a number, a boolean or a string.
Label: TypeAlias = Any

# One number, or one for each class, output, threshold or row. Formulas serve both.
Numbers: TypeAlias = Any

# A float unless an option asks for an array. Any spares callers a cast in the usual case.
Score: TypeAlias = float | Any
