"""Where the package keeps the C++ library, for programs that embed it."""

import os

from leastwise import _core


def get_cmake_dir() -> str:
    """The folder to give CMake as `leastwise_DIR`, so that `find_package(leastwise)` works."""
    return os.path.join(os.path.dirname(_core.__file__), "lib", "cmake", "leastwise")
