#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

// A read-only array on the results themselves, which it keeps alive.
template <class T, std::span<const T> (Fits::*kMember)() const noexcept>
py::array results(const py::object& self) {
  using Item = std::conditional_t<std::is_enum_v<T>, std::uint8_t, T>;
  const std::span<const T> values = (self.cast<const Fits&>().*kMember)();
  py::array_t<Item> array(static_cast<py::ssize_t>(values.size()),
                          reinterpret_cast<const Item*>(values.data()), self);
  array.attr("setflags")(false);
  return array;
}

py::tuple evaluate_all(const Fits& fits, py::handle x, unsigned threads) {
  const Inputs inputs = inputs_of(x);
  const std::size_t points = inputs.columns().empty() ? 0 : inputs.columns()[0].size();
  Extrapolation worst;
  const py::array values = filled_array(fits.size() * points, 100, [&](std::span<double> out) {
    worst = fits.evaluate(inputs, out, interruptible(threads));
  });
  return py::make_tuple(values, worst.leverage, worst.row);
}

}  // namespace

void bind_fits(py::module_& module) {
  py::dict reasons;
  for (const auto& [status, reason] :
       Names<Status>{{Status::kOk, "ok"},
                     {Status::kNoRows, "no usable rows"},
                     {Status::kTooFewRows, "fewer rows than terms"},
                     {Status::kDependentTerms, "too few distinct x, or dependent terms"},
                     {Status::kIncompleteWindow, "incomplete window"},
                     {Status::kNoConvergence, "did not converge"}})
    reasons[py::int_(static_cast<int>(status))] = reason;
  module.attr("STATUS") = reasons;

  py::class_<Fits>(module, "Fits")
      .def("status", results<Status, &Fits::status>)
      .def("n", results<std::int64_t, &Fits::n>)
      .def("coef", results<double, &Fits::coef>)
      .def("stderr", results<double, &Fits::standard_errors>)
      .def("rss", results<double, &Fits::rss>)
      .def("r2", results<double, &Fits::r2>)
      .def("values", results<double, &Fits::values>)
      .def("slopes", results<double, &Fits::slopes>)
      .def("p",
           [](const Fits& fits) {
             return to_array(without_gil(100 * fits.size(), [&] { return fits.p_values(); }));
           })
      .def("residual_sd", [](const Fits& fits) { return to_array(fits.residual_sd()); })
      .def("chi2", [](const Fits& fits) { return to_array(fits.chi2()); })
      .def("chi2_p", [](const Fits& fits) { return to_array(fits.chi2_p()); })
      .def("terms", &Fits::terms)
      .def("variables", [](const Fits& fits) { return to_list(fits.variables()); })
      .def("doubtful", &Fits::doubtful)
      .def("most_cancelling", &Fits::most_cancelling)
      .def("at", &Fits::at)
      .def("evaluate", evaluate_all);

  module.def("fit_many", [](py::handle x, py::handle y, py::handle settings, const Model& model,
                            py::handle given, std::size_t count) {
    const Dataset t(x, y, settings);
    const Adjustments adjustments = adjustments_of(given, model.terms(t.x.columns().size()));
    return without_gil(count * (t.y.size() + 100),
                       [&] { return fit_many(t.x, t.y, count, model, t.options, adjustments); });
  });
  module.def("fit_groups", [](py::handle x, py::handle y, py::handle settings, const Model& model,
                              py::handle given, py::handle groups, std::size_t count) {
    const Dataset t(x, y, settings);
    const Adjustments adjustments = adjustments_of(given, model.terms(t.x.columns().size()));
    const View labels = view_of(groups);
    return without_gil(10 * t.y.size(), [&] {
      return fit_groups(t.x, t.y, labels, count, model, t.options, adjustments);
    });
  });
  module.def("fit_rolling", [](py::handle x, py::handle y, py::handle settings, const Model& model,
                               py::handle given, std::size_t window, py::handle at) {
    const Dataset t(x, y, settings);
    const Adjustments adjustments = adjustments_of(given, model.terms(t.x.columns().size()));
    const std::optional<Inputs> points = at.is_none() ? std::nullopt : std::optional(inputs_of(at));
    return without_gil(100 * t.y.size(), [&] {
      return fit_rolling(t.x, t.y, window, model, t.options, points ? &*points : nullptr,
                         adjustments);
    });
  });
}

}  // namespace leastwise::python
