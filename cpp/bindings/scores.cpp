#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

using Models = std::vector<Model>;

// Binds a way of scoring, whose own arguments Python gives last.
template <class... Extra, class Score>
void bind_score(py::module_& module, const char* name, Score score) {
  module.def(name, [score](py::handle x, py::handle y, py::handle settings, const Models& models,
                           py::handle given, Extra... extra) {
    const Dataset data(x, y, settings);
    const Adjustments adjustments = adjustments_of(given, 1);
    const auto job = score(data, models, adjustments, extra...);
    return without_gil(data.y.size() * models.size(), job);
  });
}

}  // namespace

void bind_scores(py::module_& module) {
  py::class_<Scores>(module, "Scores")
      .def_readonly("held_out", &Scores::held_out)
      .def_readonly("standard_errors", &Scores::standard_errors)
      .def_readonly("training", &Scores::training)
      .def_readonly("resolution", &Scores::resolution)
      .def_readonly("parameters", &Scores::parameters)
      .def_readonly("noise_is_known", &Scores::noise_is_known)
      .def_readonly("rows", &Scores::rows)
      .def_readonly("mean_log_weight", &Scores::mean_log_weight)
      .def_readonly("log_mean_weight", &Scores::log_mean_weight);

  bind_score(module, "leave_one_out", [](auto& data, auto& models, auto& adjustments) {
    return [&] { return leave_one_out(data.x, data.y, models, data.options, adjustments); };
  });
  bind_score(module, "training_errors", [](auto& data, auto& models, auto& adjustments) {
    return [&] { return training_errors(data.x, data.y, models, data.options, adjustments); };
  });
  bind_score<py::handle, std::size_t>(
      module, "k_fold",
      [](auto& data, auto& models, auto& adjustments, py::handle folds, std::size_t count) {
        return [&, labels = view_of(folds), count] {
          return k_fold(data.x, data.y, models, labels, count, data.options, adjustments);
        };
      });
  bind_score<std::size_t>(
      module, "forecast", [](auto& data, auto& models, auto& adjustments, std::size_t first) {
        return [&, first] {
          return forecast(data.x, data.y, models, first, data.options, adjustments);
        };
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
