#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

using Models = std::vector<Model>;

template <class Score>
Scores score(const Dataset& data, const Models& models, const Score& by) {
  return without_gil(data.y.size() * models.size(), [&] { return by(data); });
}

}  // namespace

void bind_scores(py::module_& module) {
  py::class_<Scores>(module, "Scores")
      .def_readonly("held_out", &Scores::held_out)
      .def_readonly("standard_errors", &Scores::standard_errors)
      .def_readonly("training", &Scores::training)
      .def_readonly("resolution", &Scores::resolution)
      .def("fit", [](const Scores& scores, std::size_t i) { return scores.fits.at(i); })
      .def_readonly("rows", &Scores::rows)
      .def_readonly("mean_log_weight", &Scores::mean_log_weight)
      .def_readonly("log_mean_weight", &Scores::log_mean_weight);

  module.def(
      "leave_one_out", [](py::handle x, py::handle y, py::handle settings, const Models& models) {
        return score({x, y, settings}, models,
                     [&](const Dataset& t) { return leave_one_out(t.x, t.y, models, t.options); });
      });
  module.def("training_errors",
             [](py::handle x, py::handle y, py::handle settings, const Models& models) {
               return score({x, y, settings}, models, [&](const Dataset& t) {
                 return training_errors(t.x, t.y, models, t.options);
               });
             });
  module.def("k_fold", [](py::handle x, py::handle y, py::handle settings, const Models& models,
                          py::handle folds, std::size_t count) {
    const View labels = view_of(folds);
    return score({x, y, settings}, models, [&](const Dataset& t) {
      return k_fold(t.x, t.y, models, labels, count, t.options);
    });
  });
  module.def("forecast", [](py::handle x, py::handle y, py::handle settings, const Models& models,
                            std::size_t first) {
    return score({x, y, settings}, models,
                 [&](const Dataset& t) { return forecast(t.x, t.y, models, first, t.options); });
  });
  module.def("usable_rows", [](py::handle x, py::handle y, py::handle settings) {
    const Dataset data(x, y, settings);
    py::array_t<bool> usable(static_cast<py::ssize_t>(data.y.size()));
    const std::span out(usable.mutable_data(), data.y.size());
    without_gil(out.size(), [&] { usable_rows(data.x, data.y, out, data.options); });
    return usable;
  });
}

}  // namespace leastwise::python
