// The options of a call.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {

Options options_of(py::handle settings) {
  if (settings.is_none()) return {.execution = interruptible(0)};
  auto [weights, sigma, root_weights, omit, method, threads, time_unit, input_names, response_name,
        input_units, response_unit, relay] =
      settings.cast<std::tuple<py::handle, py::handle, py::handle, bool, int, unsigned,
                               std::optional<double>, std::vector<std::string>, std::string,
                               std::vector<std::string>, std::string, py::handle>>();
  const auto optional_view = [](py::handle column) {
    return column.is_none() ? std::nullopt : std::optional(view_of(column));
  };
  return {.weights = optional_view(weights),
          .sigma = optional_view(sigma),
          .root_weights = optional_view(root_weights),
          .nan_policy = omit ? NanPolicy::kOmit : NanPolicy::kRaise,
          .method = static_cast<Method>(method),
          .execution = interruptible(threads),
          .time_unit = time_unit,
          .input_names = std::move(input_names),
          .response_name = std::move(response_name),
          .input_units = std::move(input_units),
          .response_unit = std::move(response_unit),
          .relay = relay.is_none() ? nullptr : relay.cast<Relay*>()};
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
