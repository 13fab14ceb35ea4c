// Calculus, inversion and export.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

constexpr std::size_t kWorkPerInverse = 100;

View single_input(py::handle x) {
  const Inputs inputs = inputs_of(x);
  if (inputs.columns().size() != 1) throw py::value_error("a curve takes one input");
  return inputs.columns()[0];
}

// The values that `fill` writes, and then the leverage and the row of the most doubtful.
template <class Fill>
py::tuple with_extrapolation(std::size_t size, std::size_t work_per_value, const Fill& fill) {
  Extrapolation worst;
  const py::array values =
      filled_array(size, work_per_value, [&](std::span<double> out) { worst = fill(out); });
  return py::make_tuple(values, worst.leverage, worst.row);
}

py::tuple evaluate_curve(const Curve& curve, py::handle x, unsigned threads) {
  const View points = single_input(x);
  return with_extrapolation(points.size(), 4, [&](auto out) {
    return curve.evaluate(points, out, interruptible(threads));
  });
}

py::array_t<double> errors_of_curve(const Curve& curve, py::handle x, unsigned threads) {
  const View points = single_input(x);
  return filled_array(points.size(), 20, [&](auto out) {
    curve.standard_errors(points, out, interruptible(threads));
  });
}

py::array_t<double> covariance_of_curve(const Curve& curve, py::handle x, unsigned threads) {
  const View points = single_input(x);
  return to_array(
      without_gil(SIZE_MAX, [&] { return curve.cov_at(points, interruptible(threads)); }));
}

py::array_t<double> curve_roots(const Curve& curve) {
  return to_array(without_gil(SIZE_MAX, [&] { return curve.roots(interruptible(0)); }));
}

py::tuple invert_curve(const Curve& curve, py::handle y, unsigned threads) {
  const View values = view_of(y);
  return with_extrapolation(values.size(), kWorkPerInverse, [&](auto out) {
    return curve.inverse(values, out, interruptible(threads));
  });
}

py::tuple inverse_errors(const Curve& curve, py::handle y, py::handle noise, unsigned threads) {
  const View values = view_of(y);
  const View noises = view_of(noise);
  return with_extrapolation(values.size(), kWorkPerInverse, [&](auto out) {
    return curve.inverse_standard_errors(values, noises, out, interruptible(threads));
  });
}

// The lower ends, and then the upper ones.
py::tuple invert_band(const Curve& curve, py::handle y, py::handle noise, double width,
                      unsigned threads) {
  const View values = view_of(y);
  const View noises = view_of(noise);
  return with_extrapolation(2 * values.size(), kWorkPerInverse, [&](auto out) {
    return curve.inverse_interval(values, noises, width, out.first(values.size()),
                                  out.last(values.size()), interruptible(threads));
  });
}

}  // namespace

void bind_curve(py::module_& module) {
  py::class_<Curve>(module, "Curve")
      .def(py::init<const Fit&>())
      .def("evaluate", evaluate_curve)
      .def("deriv", &Curve::deriv)
      .def("curve_errors", errors_of_curve)
      .def("cov_at", covariance_of_curve)
      .def("integ",
           [](const Curve& curve, py::handle start) {
             return start.is_none() ? curve.integ() : curve.integ(view_of(start));
           })
      .def("within",
           [](const Curve& curve, py::handle ends) { return curve.within(view_of(ends)); })
      .def("inverse_errors", inverse_errors)
      .def("inverse_interval", invert_band)
      .def("to_piecewise",
           [](const Curve& curve) {
             auto [breaks, degree, coef, has_tails] =
                 without_gil(SIZE_MAX, [&] { return curve.to_piecewise(); });
             return py::make_tuple(to_array(std::move(breaks)), to_array(std::move(coef)),
                                   has_tails);
           })
      .def("series_digits", &Curve::series_digits)
      .def("roots", curve_roots)
      .def("inverse", invert_curve)
      .def("powers_about", &Curve::powers_about)
      .def("to_c", &Curve::to_c);
}

}  // namespace leastwise::python
