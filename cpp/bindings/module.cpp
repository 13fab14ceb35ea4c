#include <pybind11/stl.h>

#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  namespace py = pybind11;
  using py::literals::operator""_a;

  auto& rank_error =
      py::register_local_exception<leastwise::RankError>(module, "RankError", PyExc_ValueError);
  rank_error.attr("__module__") = "leastwise";
  rank_error.doc() = "The data cannot tell some of the model's terms apart.";

  auto& convergence_error = py::register_local_exception<leastwise::ConvergenceError>(
      module, "ConvergenceError", PyExc_ValueError);
  convergence_error.attr("__module__") = "leastwise";
  convergence_error.doc() = "A robust fit, or one with sigma_x, did not settle.";

  py::class_<leastwise::Relay>(module, "Relay")
      .def(py::init<std::vector<std::string>, std::vector<std::string>, std::size_t>());
  module.attr("PassSummary") = py::reinterpret_steal<py::object>(
      PyErr_NewException("leastwise._core.PassSummary", nullptr, nullptr));
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (const leastwise::PassSummary& summary) {
      py::set_error(py::module_::import("leastwise._core").attr("PassSummary"),
                    py::bytes(summary.bytes));
    }
  });

  module.def("build_info", [] {
    const leastwise::BuildInfo info = leastwise::build_info();
    return py::dict("version"_a = info.version, "compiler"_a = info.compiler,
                    "eigen"_a = info.eigen, "kernel"_a = info.kernel, "kernels"_a = info.kernels,
                    "threads"_a = info.threads);
  });

  module.def("critical_value", leastwise::critical_value);
  module.def("two_sided_p",
             py::vectorize(+[](double t, double dof) { return leastwise::two_sided_p(t, dof); }));

  module.def("force_route", [](py::handle name) {
    using leastwise::Route;
    leastwise::force_route(leastwise::python::named<Route>(name, {{Route::kAuto, "auto"},
                                                                  {Route::kPowerSums, "power sums"},
                                                                  {Route::kGram, "gram"},
                                                                  {Route::kQr, "qr"}}));
  });

  leastwise::python::bind_arrays(module);
  leastwise::python::bind_models(module);
  leastwise::python::bind_fit(module);
  leastwise::python::bind_adjustments(module);
  leastwise::python::bind_inference(module);
  leastwise::python::bind_keys(module);
  leastwise::python::bind_curve(module);
  leastwise::python::bind_accumulator(module);
  leastwise::python::bind_fits(module);
  leastwise::python::bind_scores(module);
  leastwise::python::bind_matrices(module);
}
