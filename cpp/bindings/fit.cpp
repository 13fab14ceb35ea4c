// Fitting, scoring and evaluating.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

// From a leastwise._inputs.Settings, or None for the defaults.
Options options_of(py::handle settings) {
  if (settings.is_none()) return {.execution = interruptible(0)};
  auto [weights, sigma, root_weights, omit, method, threads, names] =
      settings.cast<std::tuple<py::handle, py::handle, py::handle, bool, int, unsigned,
                               std::vector<std::string>>>();
  const auto optional_view = [](py::handle column) {
    return column.is_none() ? std::nullopt : std::optional(view_of(column));
  };
  return {.weights = optional_view(weights),
          .sigma = optional_view(sigma),
          .root_weights = optional_view(root_weights),
          .nan_policy = omit ? NanPolicy::kOmit : NanPolicy::kRaise,
          .method = static_cast<Method>(method),
          .execution = interruptible(threads),
          .input_names = std::move(names)};
}

// The digits come along because asking for them would cost a small fit a tenth of its time.
std::pair<Fit, double> fit_rows(py::handle x, py::handle y, const Model& model,
                                py::handle settings) {
  const Inputs inputs = inputs_of(x);
  const View values = view_of(y);
  const Options options = options_of(settings);
  Fit result = without_gil(values.size() * model.terms(inputs.columns().size()),
                           [&] { return fit(inputs, values, model, options); });
  const double digits = result.digits();
  return {std::move(result), digits};
}

LeaveOneOut score_rows(py::handle x, py::handle y, const std::vector<Model>& models,
                       py::handle settings) {
  const Inputs inputs = inputs_of(x);
  const View values = view_of(y);
  const Options options = options_of(settings);
  return without_gil(values.size() * models.size(),
                     [&] { return leave_one_out(inputs, values, models, options); });
}

py::array_t<double> evaluate(const Fit& fit, py::handle x, unsigned threads) {
  const Inputs inputs = inputs_of(x);
  const std::size_t rows = inputs.columns().empty() ? 0 : inputs.columns()[0].size();
  return filled_array(rows, fit.coef().size(), [&](std::span<double> out) {
    fit.evaluate(inputs, out, interruptible(threads));
  });
}

}  // namespace

Execution interruptible(unsigned threads) {
  return {.threads = threads, .poll = [] {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

void bind_fit(py::module_& module) {
  module.attr("DOUBTFUL_DIGITS") = kDoubtfulDigits;
  module.attr("METHODS") = py::dict(py::arg("auto") = static_cast<int>(Method::kAuto),
                                    py::arg("qr") = static_cast<int>(Method::kQr),
                                    py::arg("sums") = static_cast<int>(Method::kSums));

  py::class_<Fit>(module, "Fit")
      .def("inputs", &Fit::inputs)
      .def("names", &Fit::names)
      .def("coef", [](const Fit& fit) { return to_array(fit.coef()); })
      .def("stderr", [](const Fit& fit) { return to_array(fit.standard_errors()); })
      .def("cov", [](const Fit& fit) { return to_array(fit.cov()); })
      .def("unscaled_cov", [](const Fit& fit) { return to_array(fit.unscaled_cov()); })
      .def("method", [](const Fit& fit) { return fit.method() == Method::kQr ? "qr" : "sums"; })
      .def("n", &Fit::n)
      .def("dof", &Fit::dof)
      .def("rss", &Fit::rss)
      .def("residual_sd", &Fit::residual_sd)
      .def("r2", &Fit::r2)
      .def("digits", &Fit::digits)
      .def("curve_digits", &Fit::curve_digits)
      .def("coef_digits", &Fit::coef_digits)
      .def("equation_digits", &Fit::equation_digits)
      .def("at", &Fit::operator())
      .def("evaluate", evaluate);

  py::class_<LeaveOneOut>(module, "LeaveOneOut")
      .def_readonly("scores", &LeaveOneOut::scores)
      .def_readonly("resolution", &LeaveOneOut::resolution);

  module.def("fit", fit_rows);
  module.def("leave_one_out", score_rows);
}

}  // namespace leastwise::python
