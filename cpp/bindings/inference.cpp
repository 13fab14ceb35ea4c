#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {

void bind_inference(py::module_& module) {
  module.def("noise_dof", noise_dof);
  module.def("log_likelihood", log_likelihood);
  module.def("parameters", leastwise::parameters);
  module.def("aic", aic);
  module.def("bic", bic);
  module.def("adjusted_r2", adjusted_r2);
  module.def("extra_squares",
             [](const Fit& fit, const std::vector<std::vector<std::size_t>>& sets) {
               return without_gil(SIZE_MAX, [&] { return extra_squares(fit, sets); });
             });
  module.def("wald_test", [](const Fit& fit, const std::vector<double>& weights,
                             const std::vector<double>& values) {
    const WaldTest test = without_gil(weights.size() * values.size(),
                                      [&] { return wald_test(fit, weights, values); });
    return py::make_tuple(to_array(test.estimates), to_array(test.standard_errors), test.f, test.p,
                          test.constraints, test.dof);
  });
  module.def("compare", [](const Fit& small, const Fit& big) {
    const FTest test = compare(small, big);
    return py::make_tuple(test.f, test.p, test.constraints, test.dof);
  });
}

}  // namespace leastwise::python
