// Calculus, inversion and export.
#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

constexpr std::size_t kWorkPerInverse = 100;

py::tuple evaluate_curve(const Curve& curve, py::handle x, unsigned threads) {
  const Inputs inputs = inputs_of(x);
  if (inputs.columns().size() != 1) throw py::value_error("a curve takes one input");
  const View points = inputs.columns()[0];
  Extrapolation worst;
  const py::array values = filled_array(points.size(), 4, [&](std::span<double> out) {
    worst = curve.evaluate(points, out, interruptible(threads));
  });
  return py::make_tuple(values, worst.leverage, worst.row);
}

py::array_t<double> curve_roots(const Curve& curve) {
  return to_array(without_gil(SIZE_MAX, [&] { return curve.roots(interruptible(0)); }));
}

py::array_t<double> invert_curve(const Curve& curve, py::handle y, unsigned threads) {
  const View values = view_of(y);
  return filled_array(values.size(), kWorkPerInverse, [&](std::span<double> out) {
    curve.inverse(values, out, interruptible(threads));
  });
}

// The lower ends, and then the upper ones.
py::array_t<double> invert_band(const Fit& fit, py::handle y, py::handle noise, double width,
                                unsigned threads) {
  const View values = view_of(y);
  const View noises = view_of(noise);
  return filled_array(2 * values.size(), kWorkPerInverse, [&](std::span<double> out) {
    inverse_interval(fit, values, noises, width, out.first(values.size()), out.last(values.size()),
                     interruptible(threads));
  });
}

}  // namespace

void bind_curve(py::module_& module) {
  py::class_<Curve>(module, "Curve")
      .def(py::init<const Fit&>())
      .def("evaluate", evaluate_curve)
      .def("deriv", &Curve::deriv)
      .def("integ", &Curve::integ)
      .def("roots", curve_roots)
      .def("inverse", invert_curve)
      .def("powers_about", &Curve::powers_about)
      .def("to_c", &Curve::to_c);
  module.def("inverse_interval", invert_band);
}

}  // namespace leastwise::python
