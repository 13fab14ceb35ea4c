// Fits beyond plain least squares.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

// From a leastwise._adjustments.Adjustments.
Adjustments adjustments_of(py::handle given) {
  const auto [through, lower, upper, ridge, choose_ridge, robust, max_iterations] =
      given.cast<std::tuple<py::handle, std::vector<double>, std::vector<double>, double, bool, int,
                            size_t>>();
  Adjustments adjustments{.ridge = ridge,
                          .choose_ridge = choose_ridge,
                          .robust = static_cast<Robust>(robust),
                          .max_iterations = max_iterations};
  if (!through.is_none()) {
    const auto [x, y] = through.cast<std::pair<py::handle, py::handle>>();
    adjustments.through = {inputs_of(x), view_of(y)};
  }
  adjustments.bounds.reserve(lower.size());
  for (std::size_t j = 0; j < lower.size(); ++j)
    adjustments.bounds.push_back({lower[j], upper.at(j)});
  return adjustments;
}

Fit fit_adjusted(py::handle x, py::handle y, py::handle settings, const Model& model,
                 py::handle given) {
  const Table table(x, y, settings);
  const Adjustments adjustments = adjustments_of(given);
  const std::size_t terms = model.terms(table.x.columns().size());
  return without_gil((4 * table.y.size() + terms * terms) * terms,
                     [&] { return fit(table.x, table.y, model, table.options, adjustments); });
}

py::array_t<double> robust_weights(py::handle x, py::handle y, py::handle settings,
                                   const Fit& fit) {
  const Table table(x, y, settings);
  return filled_array(table.y.size(), fit.coef().size(), [&](std::span<double> out) {
    fit.robust_weights(table.x, table.y, out, table.options);
  });
}

}  // namespace

void bind_adjustments(py::module_& module) {
  module.attr("ROBUST") = py::make_tuple(py::none(), "bisquare", "huber");
  py::class_<Adjusted>(module, "Adjusted")
      .def_readonly("points", &Adjusted::points)
      .def_readonly("fixed", &Adjusted::fixed)
      .def_readonly("active_bounds", &Adjusted::active_bounds)
      .def_readonly("ridge", &Adjusted::ridge)
      .def_property_readonly(
          "robust", [](const Adjusted& adjusted) { return static_cast<int>(adjusted.robust); })
      .def_readonly("downweighted", &Adjusted::downweighted)
      .def_readonly("has_standard_errors", &Adjusted::has_standard_errors);
  module.def("fit_adjusted", fit_adjusted);
  module.def("robust_weights", robust_weights);
}

}  // namespace leastwise::python
