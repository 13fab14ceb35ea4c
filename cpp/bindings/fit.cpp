// Fitting, scoring and evaluating.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

// From (weights, sigma, omit missing rows, method, threads), or None for the defaults.
Options options_of(py::handle settings) {
  if (settings.is_none()) return {.execution = interruptible(0)};
  const auto [weights, sigma, omit, method, threads] =
      settings.cast<std::tuple<py::handle, py::handle, bool, int, unsigned>>();
  Options options{.nan_policy = omit ? NanPolicy::kOmit : NanPolicy::kRaise,
                  .method = static_cast<Method>(method),
                  .execution = interruptible(threads)};
  if (!weights.is_none()) options.weights = view_of(weights);
  if (!sigma.is_none()) options.sigma = view_of(sigma);
  return options;
}

// Wraps a function of the core that takes (x, y, model, options).
template <auto kFunction>
auto on_rows(py::handle x, py::handle y, const Polynomial& model, py::handle settings) {
  const Inputs inputs = view_of(x);
  const View values = view_of(y);
  const Options options = options_of(settings);
  return without_gil(values.size() * model.terms(),
                     [&] { return kFunction(inputs, values, model, options); });
}

py::array_t<double> evaluate(const Fit& fit, py::handle x, unsigned threads) {
  const View input = view_of(x);
  py::array_t<double> values(static_cast<py::ssize_t>(input.size()));
  const std::span out(values.mutable_data(), input.size());
  without_gil(out.size() * fit.coef().size(),
              [&] { fit.evaluate(input, out, interruptible(threads)); });
  return values;
}

}  // namespace

Execution interruptible(unsigned threads) {
  return {.threads = threads, .poll = [] {
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          }};
}

void bind_fit(py::module_& module) {
  module.attr("MAX_DEGREE") = kMaxDegree;
  module.attr("DOUBTFUL_DIGITS") = kDoubtfulDigits;
  module.attr("METHODS") = py::dict(py::arg("auto") = static_cast<int>(Method::kAuto),
                                    py::arg("qr") = static_cast<int>(Method::kQr),
                                    py::arg("sums") = static_cast<int>(Method::kSums));

  py::class_<Polynomial>(module, "Polynomial")
      .def(py::init<std::int64_t, bool>())
      .def("names", &Polynomial::names);

  py::class_<Fit>(module, "Fit")
      .def("coef", [](const Fit& fit) { return to_array(fit.coef()); })
      .def("stderr", [](const Fit& fit) { return to_array(fit.standard_errors()); })
      .def("cov", [](const Fit& fit) { return to_array(fit.cov()); })
      .def("method", [](const Fit& fit) { return fit.method() == Method::kQr ? "qr" : "sums"; })
      .def("n", &Fit::n)
      .def("dof", &Fit::dof)
      .def("rss", &Fit::rss)
      .def("residual_sd", &Fit::residual_sd)
      .def("r2", &Fit::r2)
      .def("digits", &Fit::digits)
      .def("curve_digits", &Fit::curve_digits)
      .def("coef_digits", &Fit::coef_digits)
      .def("at", &Fit::operator())
      .def("evaluate", evaluate);

  py::class_<LeaveOneOut>(module, "LeaveOneOut")
      .def_readonly("scores", &LeaveOneOut::scores)
      .def_readonly("resolution", &LeaveOneOut::resolution);

  // The digits come along because asking for them would cost a small fit a tenth of its time.
  module.def("fit", [](py::handle x, py::handle y, const Polynomial& model, py::handle settings) {
    Fit result = on_rows<fit>(x, y, model, settings);
    const double digits = result.digits();
    return std::pair(std::move(result), digits);
  });
  module.def("leave_one_out", on_rows<leave_one_out>);
}

}  // namespace leastwise::python
