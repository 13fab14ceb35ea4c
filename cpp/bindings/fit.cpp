// Fitting, and what a fit can be asked.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

Fit fit_rows(py::handle x, py::handle y, py::handle settings, const Model& model,
             py::handle given) {
  const Dataset data(x, y, settings);
  const std::size_t terms = model.terms(data.x.columns().size());
  const Adjustments adjustments = adjustments_of(given, terms);
  const std::size_t work = given.is_none() && !data.options.sigma_x ? 1 : 100;
  return without_gil((data.y.size() + terms * terms) * terms * work,
                     [&] { return fit(data.x, data.y, model, data.options, adjustments); });
}

// One value for each row of x, from `write(x, out, execution)`.
template <class Write>
py::array_t<double> at_points(const Fit& fit, py::handle x, unsigned threads, const Write& write) {
  const Inputs inputs = inputs_of(x);
  const std::size_t rows = inputs.columns().empty() ? 0 : inputs.columns()[0].size();
  return filled_array(rows, fit.coef().size(),
                      [&](std::span<double> out) { write(inputs, out, interruptible(threads)); });
}

py::tuple evaluate(const Fit& fit, py::handle x, unsigned threads) {
  Extrapolation worst;
  const py::array values =
      at_points(fit, x, threads, [&](auto&&... arguments) { worst = fit.evaluate(arguments...); });
  return py::make_tuple(values, worst.leverage, worst.row);
}

std::pair<double, double> evaluate_one(const Fit& fit, double x) {
  double y = 0;
  const Extrapolation worst = fit.evaluate(View(&x, 1), {&y, 1});
  return {y, worst.leverage};
}

py::array_t<double> curve_errors(const Fit& fit, py::handle x, unsigned threads) {
  return at_points(fit, x, threads,
                   [&](auto&&... arguments) { fit.standard_errors(arguments...); });
}

py::array_t<double> covariance_at(const Fit& fit, py::handle x, unsigned threads) {
  const Inputs inputs = inputs_of(x);
  return to_array(
      without_gil(SIZE_MAX, [&] { return fit.cov_at(inputs, interruptible(threads)); }));
}

py::list harmonics(const Fit& fit) {
  py::list all;
  for (const auto& [period, order, amplitude, phase, amplitude_stderr, phase_stderr] :
       fit.harmonics())
    all.append(py::make_tuple(period, order, amplitude, phase, amplitude_stderr, phase_stderr));
  return all;
}

py::array_t<double> leverage(const Fit& fit, py::handle x, unsigned threads) {
  return at_points(fit, x, threads, [&](auto&&... arguments) { fit.leverage(arguments...); });
}

py::array_t<double> residuals(const Fit& fit, py::handle x, py::handle y, unsigned threads) {
  const View values = view_of(y);
  return at_points(fit, x, threads, [&](const Inputs& inputs, auto&&... arguments) {
    fit.residuals(inputs, values, arguments...);
  });
}

py::tuple diagnostics(const Fit& fit, py::handle x, py::handle y, py::handle settings) {
  const Dataset data(x, y, settings);
  Diagnostics found = without_gil(data.y.size() * fit.coef().size(),
                                  [&] { return fit.diagnostics(data.x, data.y, data.options); });
  const auto move = [](std::vector<double>& values) { return to_array(std::exchange(values, {})); };
  return py::make_tuple(
      py::make_tuple(move(found.residuals), move(found.leverage), move(found.held_out),
                     move(found.standardized), move(found.studentized), move(found.cooks_distance)),
      found.doubtful_rows);
}

py::list smooths(const Fit& fit) {
  py::list all;
  for (const auto& [name, edf, lam, terms] : fit.smooths())
    all.append(py::make_tuple(name, edf, lam, terms));
  return all;
}

py::tuple effect(const Fit& fit, const std::vector<std::size_t>& inputs, py::handle x,
                 bool has_errors) {
  std::vector<double> errors;
  const py::array values = at_points(
      fit, x, 0, [&](const Inputs& points, std::span<double> out, const Execution& execution) {
        errors.resize(has_errors ? out.size() : 0);
        partial_effect(fit, inputs, points, out, errors, execution);
      });
  return py::make_tuple(values, to_array(std::move(errors)));
}

const char* weighting(const Fit& fit) {
  if (fit.weighting() == Weighting::kNone) return nullptr;
  return fit.weighting() == Weighting::kSigma ? "sigma" : "weights";
}

}  // namespace

void bind_fit(py::module_& module) {
  module.attr("DOUBTFUL_DIGITS") = kDoubtfulDigits;
  module.attr("DOUBTFUL_LEVERAGE") = kDoubtfulLeverage;

  py::class_<Fit>(module, "Fit")
      .def("model", [](const Fit& fit) { return fit.model(); })
      .def("inputs", &Fit::inputs)
      .def("names", &Fit::names)
      .def("coef", [](const Fit& fit) { return to_array(fit.coef()); })
      .def("stderr", [](const Fit& fit) { return to_array(fit.standard_errors()); })
      .def("cov", [](const Fit& fit) { return to_array(fit.cov()); })
      .def("unscaled_cov", [](const Fit& fit) { return to_array(fit.unscaled_cov()); })
      .def("adjusted", [](const Fit& fit) { return fit.adjusted(); })
      .def("method", [](const Fit& fit) { return name_of(fit.method(), kMethods); })
      .def("n", &Fit::n)
      .def("omitted",
           [](const Fit& fit) {
             return std::pair(fit.omitted().missing, fit.omitted().zero_weight);
           })
      .def("dof", &Fit::dof)
      .def("edf", &Fit::edf)
      .def("residual_dof", &Fit::residual_dof)
      .def("smooths", smooths)
      .def("effect_inputs", effect_inputs)
      .def("effect", effect)
      .def("rss", &Fit::rss)
      .def("rss_error", &Fit::rss_error)
      .def("rss_is_resolved", &Fit::rss_is_resolved)
      .def(
          "to_bytes",
          [](const Fit& fit, std::string_view notes) { return py::bytes(fit.to_bytes(notes)); },
          py::arg("notes") = "")
      .def_static(
          "notes_in",
          [](const py::bytes& bytes) { return py::bytes(Fit::notes_in(std::string_view(bytes))); })
      .def_static("from_bytes",
                  [](const py::bytes& bytes, const std::optional<Model>& model) {
                    return Fit::from_bytes(std::string_view(bytes), model);
                  })
      .def("residual_sd", &Fit::residual_sd)
      .def("noise_sd", &Fit::noise_sd)
      .def("chi2", &Fit::chi2)
      .def("chi2_p", &Fit::chi2_p)
      .def("common_sigma", &Fit::common_sigma)
      .def("harmonics", harmonics)
      .def("cov_at", covariance_at)
      .def("total_weight", &Fit::total_weight)
      .def("r2", &Fit::r2)
      .def("digits", &Fit::digits)
      .def("curve_digits", &Fit::curve_digits)
      .def("coef_digits", &Fit::coef_digits)
      .def("equation_digits", &Fit::equation_digits)
      .def("coef_about",
           [](const Fit& fit, const std::vector<double>& centres) {
             return to_array(fit.coef_about(centres));
           })
      .def("range", &Fit::range)
      .def("variables", [](const Fit& fit) { return to_list(fit.variables()); })
      .def("weighting", weighting)
      .def("at", evaluate_one)
      .def("evaluate", evaluate)
      .def("curve_errors", curve_errors)
      .def("leverage", leverage)
      .def("residuals", residuals)
      .def("diagnostics", diagnostics);

  module.def("fit", fit_rows);
}

}  // namespace leastwise::python
