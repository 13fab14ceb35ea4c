// What the parts of the extension share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstddef>
#include <optional>
#include <span>

#include "leastwise/leastwise.hpp"

namespace leastwise::python {

namespace py = pybind11;

// A view of a one-dimensional array, or of a pair (array, mask). The caller keeps it alive.
View view_of(py::handle column);

py::array_t<double> to_array(std::span<const double> values);

// Ctrl-C stops the call.
Execution interruptible(unsigned threads);

// Runs `job` without the GIL, unless it is so small that releasing it would show.
template <class Job>
auto without_gil(std::size_t work, const Job& job) {
  std::optional<py::gil_scoped_release> release;
  if (work > 16384) release.emplace();
  return job();
}

void bind_fit(py::module_& module);

}  // namespace leastwise::python
