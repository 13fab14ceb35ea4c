#include <pybind11/stl.h>

#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  namespace py = pybind11;
  using py::literals::operator""_a;

  auto& rank_error =
      py::register_local_exception<leastwise::RankError>(module, "RankError", PyExc_ValueError);
  rank_error.attr("__module__") = "leastwise";
  rank_error.doc() = "The data cannot tell some of the model's terms apart.";

  module.def("build_info", [] {
    const leastwise::BuildInfo info = leastwise::build_info();
    return py::dict("version"_a = info.version, "compiler"_a = info.compiler,
                    "eigen"_a = info.eigen, "kernel"_a = info.kernel, "kernels"_a = info.kernels,
                    "threads"_a = info.threads);
  });

  leastwise::python::bind_models(module);
  leastwise::python::bind_fit(module);
  leastwise::python::bind_scores(module);
  leastwise::python::bind_matrices(module);
}
