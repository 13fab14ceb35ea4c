"""Times leastwise beside its peers. Run `python -m bench` from the top of the repository."""

import os

# These pin NumPy's BLAS to an older processor's code, which would flatter us.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
