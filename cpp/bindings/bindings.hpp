// What the parts of the extension share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "gil.hpp"
#include "leastwise/leastwise.hpp"

namespace leastwise::python {

namespace py = pybind11;

// A view of an array, or of a pair (array, mask). The caller keeps it alive. A second axis runs
// over series.
View view_of(py::handle column);

// One such column, a list of them, or the columns of a two-dimensional array.
Inputs inputs_of(py::handle columns);

py::array_t<double> to_array(std::span<const double> values);

// Each as (name, kind of dtype, time unit, unit or calendar).
py::list to_list(const std::vector<Variable>& variables);

// From a leastwise._data.settings.Settings, or None for the defaults.
Options options_of(py::handle settings);

// From a leastwise._models.adjustments.Adjustments, or None.
Adjustments adjustments_of(py::handle given, std::size_t terms);

// Python knows the values of an enumeration by these names.
template <class Enum>
using Names = std::initializer_list<std::pair<Enum, std::string_view>>;
inline const Names<Method> kMethods = {{Method::kAuto, "auto"},
                                       {Method::kQr, "qr"},
                                       {Method::kSums, "sums"},
                                       {Method::kFilter, "filter"}};

template <class Enum>
Enum named(py::handle name, Names<Enum> names) {
  const auto given = name.cast<std::string_view>();
  for (const auto& [value, known] : names) {
    if (known == given) return value;
  }
  throw py::value_error(py::str("unknown name {!r}").format(name));
}

template <class Enum>
std::string_view name_of(Enum value, Names<Enum> names) {
  return std::ranges::find(names, value, [](const auto& entry) { return entry.first; })->second;
}

// The rows of one call. The caller keeps them alive.
struct Dataset {
  Dataset(py::handle inputs, py::handle values, py::handle settings);

  Inputs x;
  View y;
  Options options;
};

// As NumPy names the kind of a dtype.
inline const char* kind_of(Quantity quantity) {
  if (quantity == Quantity::kNumber) return "f";
  return quantity == Quantity::kTime ? "M" : "m";
}

// Ctrl-C stops the call.
Execution interruptible(unsigned threads);

// Runs `job` without the GIL, unless it is so small that releasing it would show.
template <class Job>
auto without_gil(std::size_t work, const Job& job) {
  std::optional<GilReleased> release;
  if (work > 16384) release.emplace();
  return job();
}

// A new array, which `fill` writes.
template <class Fill>
py::array_t<double> filled_array(std::size_t size, std::size_t work_per_value, const Fill& fill) {
  py::array_t<double> array(static_cast<py::ssize_t>(size));
  const std::span out(array.mutable_data(), size);
  without_gil(size * work_per_value, [&] { fill(out); });
  return array;
}

void bind_arrays(py::module_& module);
void bind_models(py::module_& module);
void bind_fit(py::module_& module);
void bind_adjustments(py::module_& module);
void bind_inference(py::module_& module);
void bind_keys(py::module_& module);
void bind_curve(py::module_& module);
void bind_accumulator(py::module_& module);
void bind_fits(py::module_& module);
void bind_scores(py::module_& module);
void bind_matrices(py::module_& module);

}  // namespace leastwise::python
