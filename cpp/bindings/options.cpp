// The options of a call.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {

Options options_of(py::handle settings) {
  if (settings.is_none()) return {.execution = interruptible(0)};
  const auto optional_view = [&](const char* name) {
    const py::object column = settings.attr(name);
    return column.is_none() ? std::nullopt : std::optional(view_of(column));
  };
  using Labels = std::vector<std::string>;
  return {.weights = optional_view("weights"),
          .sigma = optional_view("sigma"),
          .root_weights = optional_view("root_weights"),
          .nan_policy =
              settings.attr("omit_missing").cast<bool>() ? NanPolicy::kOmit : NanPolicy::kRaise,
          .method = named<Method>(settings.attr("method"), kMethods),
          .execution = interruptible(settings.attr("threads").cast<unsigned>()),
          .time_unit = settings.attr("time_unit").cast<std::optional<double>>(),
          .input_names = settings.attr("input_names").cast<Labels>(),
          .response_name = settings.attr("response_name").cast<std::string>(),
          .input_units = settings.attr("input_units").cast<Labels>(),
          .response_unit = settings.attr("response_unit").cast<std::string>(),
          .relay = settings.attr("relay").cast<Relay*>(),
          .sigma_x = optional_view("sigma_x"),
          .clusters = optional_view("clusters")};
}

Dataset::Dataset(py::handle inputs, py::handle values, py::handle settings)
    : x(inputs_of(inputs)), y(view_of(values)), options(options_of(settings)) {}

py::list to_list(const std::vector<Variable>& variables) {
  py::list all;
  for (const auto& [name, quantity, unit, unit_name] : variables)
    all.append(py::make_tuple(name, kind_of(quantity), unit, unit_name));
  return all;
}

Execution interruptible(unsigned threads) {
  return {.threads = threads, .poll = [] {
            const GilHeld gil;
            if (sleep_if_ended(PyErr_CheckSignals) != 0) throw py::error_already_set();
          }};
}

}  // namespace leastwise::python
