// Fits beyond plain least squares.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

// From a leastwise._adjustments.Adjustments.
Adjustments adjustments_of(py::handle given) {
  Adjustments adjustments{.ridge = given.attr("ridge").cast<double>(),
                          .choose_ridge = given.attr("choose_ridge").cast<bool>(),
                          .robust = static_cast<Robust>(given.attr("robust").cast<int>()),
                          .max_iterations = given.attr("max_iterations").cast<std::size_t>()};
  if (const py::object through = given.attr("through"); !through.is_none()) {
    const auto [x, y] = through.cast<std::pair<py::object, py::object>>();
    adjustments.through = {inputs_of(x), view_of(y)};
  }
  for (const py::handle fixed : given.attr("fixed")) {
    const auto [term, value, is_bound] = fixed.cast<std::tuple<std::size_t, double, bool>>();
    adjustments.fixed.push_back({term, value, is_bound});
  }
  return adjustments;
}

Fit fit_adjusted(py::handle x, py::handle y, py::handle settings, const Model& model,
                 py::handle given) {
  const Table table(x, y, settings);
  const Adjustments adjustments = adjustments_of(given);
  const py::gil_scoped_release release;
  return fit(table.x, table.y, model, table.options, adjustments);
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
  module.attr("MAX_RESTRAINED_TERMS") = kMaxRestrainedTerms;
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
