// Fits beyond plain least squares.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

const Names<Robust> kRobustKinds = {
    {Robust::kNo, ""}, {Robust::kBisquare, "bisquare"}, {Robust::kHuber, "huber"}};

const Names<CovType> kCovTypes = {{CovType::kClassical, ""},     {CovType::kHc0, "HC0"},
                                  {CovType::kHc1, "HC1"},        {CovType::kHc2, "HC2"},
                                  {CovType::kHc3, "HC3"},        {CovType::kHac, "HAC"},
                                  {CovType::kCluster, "cluster"}};

// One number stands for all the terms.
void set_limits(py::handle given, double Limits::* side, const char* name,
                std::span<Limits> bounds) {
  const bool is_list = PyList_Check(given.ptr());
  if (is_list && py::len(given) != bounds.size()) {
    throw py::value_error(py::str("the {} bounds have shape ({},), but the model has {} terms")
                              .format(name, py::len(given), bounds.size()));
  }
  const double all = is_list ? 0 : given.cast<double>();
  for (std::size_t j = 0; j < bounds.size(); ++j)
    bounds[j].*side = is_list ? py::reinterpret_borrow<py::list>(given)[j].cast<double>() : all;
}

py::array_t<double> robust_weights(py::handle x, py::handle y, py::handle settings,
                                   const Fit& fit) {
  const Dataset data(x, y, settings);
  return filled_array(data.y.size(), fit.coef().size(), [&](std::span<double> out) {
    fit.robust_weights(data.x, data.y, out, data.options);
  });
}

}  // namespace

Adjustments adjustments_of(py::handle given, std::size_t terms) {
  if (given.is_none()) return {};
  Adjustments adjustments{.ridge = given.attr("ridge").cast<double>(),
                          .choose_ridge = given.attr("choose_ridge").cast<bool>(),
                          .robust = named(given.attr("robust"), kRobustKinds),
                          .max_iterations = given.attr("max_iterations").cast<std::size_t>(),
                          .cov_type = named(given.attr("cov_type"), kCovTypes),
                          .lags = given.attr("lags").cast<std::size_t>(),
                          .drop_dependent = given.attr("drop_dependent").cast<bool>()};
  if (const py::object through = given.attr("through"); !through.is_none()) {
    const auto [x, y] = through.cast<std::pair<py::handle, py::handle>>();
    adjustments.through = {inputs_of(x), view_of(y)};
  }
  if (const py::object bounds = given.attr("bounds"); !bounds.is_none()) {
    const auto [lower, upper] = bounds.cast<std::pair<py::handle, py::handle>>();
    adjustments.bounds.resize(terms);
    set_limits(lower, &Limits::lower, "lower", adjustments.bounds);
    set_limits(upper, &Limits::upper, "upper", adjustments.bounds);
  }
  if (const py::object cov_y = given.attr("cov_y"); !cov_y.is_none())
    adjustments.cov_y = inputs_of(cov_y);
  return adjustments;
}

void bind_adjustments(py::module_& module) {
  py::class_<Adjusted>(module, "Adjusted")
      .def_readonly("points", &Adjusted::points)
      .def_readonly("fixed", &Adjusted::fixed)
      .def_readonly("active_bounds", &Adjusted::active_bounds)
      .def_readonly("ridge", &Adjusted::ridge)
      .def_property_readonly(
          "robust", [](const Adjusted& adjusted) { return name_of(adjusted.robust, kRobustKinds); })
      .def_readonly("has_cov_y", &Adjusted::has_cov_y)
      .def_readonly("has_sigma_x", &Adjusted::has_sigma_x)
      .def_property_readonly(
          "cov_type",
          [](const Adjusted& adjusted) { return name_of(adjusted.cov_type, kCovTypes); })
      .def_readonly("lags", &Adjusted::lags)
      .def_readonly("clusters", &Adjusted::clusters)
      .def_readonly("absorbed", &Adjusted::absorbed)
      .def_readonly("downweighted", &Adjusted::downweighted)
      .def_readonly("has_standard_errors", &Adjusted::has_standard_errors);
  module.def("robust_weights", robust_weights);
}

}  // namespace leastwise::python
