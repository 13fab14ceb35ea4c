#include <pybind11/stl.h>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

// A read-only array on the results themselves, which it keeps alive.
template <class T, std::span<const T> (Fits::*kMember)() const>
py::array results(const py::object& self) {
  using Item = std::conditional_t<std::is_enum_v<T>, std::uint8_t, T>;
  const std::span<const T> values = (self.cast<const Fits&>().*kMember)();
  py::array_t<Item> array(static_cast<py::ssize_t>(values.size()),
                          reinterpret_cast<const Item*>(values.data()), self);
  array.attr("setflags")(false);
  return array;
}

py::tuple evaluate_all(const Fits& fits, py::handle x, unsigned threads) {
  const Inputs inputs = inputs_of(x);
  const std::size_t points = inputs.columns().empty() ? 0 : inputs.columns()[0].size();
  Extrapolation worst;
  const py::array values = filled_array(fits.size() * points, 100, [&](std::span<double> out) {
    worst = fits.evaluate(inputs, out, interruptible(threads));
  });
  return py::make_tuple(values, worst.leverage, worst.row);
}

py::tuple evaluate_each(const Fits& fits, py::handle x, py::handle numbers, unsigned threads) {
  const Inputs inputs = inputs_of(x);
  const View which = view_of(numbers);
  Extrapolation worst;
  const py::array values = filled_array(which.size(), 100, [&](std::span<double> out) {
    worst = fits.evaluate_each(inputs, which, out, interruptible(threads));
  });
  return py::make_tuple(values, worst.leverage, worst.row);
}

// The caller keeps its arrays alive.
Window window_of(py::handle given) {
  Window window{.rows = given.attr("rows").cast<std::size_t>(),
                .is_centred = given.attr("is_centred").cast<bool>(),
                .duration = given.attr("duration").cast<std::uint64_t>(),
                .min_rows = given.attr("min_rows").cast<std::optional<std::size_t>>(),
                .group_count = given.attr("group_count").cast<std::size_t>()};
  if (const py::object groups = given.attr("groups"); !groups.is_none())
    window.groups = view_of(groups);
  if (const py::object times = given.attr("times"); !times.is_none()) {
    using Times = py::array_t<std::int64_t, py::array::c_style>;
    if (!py::isinstance<Times>(times)) throw py::type_error("expected contiguous 64-bit times");
    const auto array = py::reinterpret_borrow<Times>(times);
    window.times = {array.data(), static_cast<std::size_t>(array.size())};
  }
  return window;
}

py::list summarize_groups(py::handle x, py::handle y, py::handle settings, const Model& model,
                          py::handle groups, std::size_t count) {
  const Dataset t(x, y, settings);
  const View labels = view_of(groups);
  std::vector<std::string> saved(count);
  without_gil(SIZE_MAX, [&] {
    accumulate_groups(
        t.x, t.y, labels, count, Accumulator(model), t.options,
        [&](std::size_t group, const Accumulator& own) { saved[group] = own.to_bytes(); });
  });
  py::list all;
  for (const std::string& bytes : saved) all.append(py::bytes(bytes));
  return all;
}

Accumulator merged(const Model& model, const std::vector<std::string>& parts) {
  Accumulator sum(model);
  for (const std::string& part : parts) sum.merge(Accumulator::from_bytes(part, model));
  return sum;
}

}  // namespace

void bind_fits(py::module_& module) {
  py::dict reasons;
  for (const auto& [status, reason] :
       Names<Status>{{Status::kOk, "ok"},
                     {Status::kNoRows, "no usable rows"},
                     {Status::kTooFewRows, "fewer rows than terms"},
                     {Status::kDependentTerms, "too few distinct x, or dependent terms"},
                     {Status::kIncompleteWindow, "incomplete window"},
                     {Status::kNoConvergence, "did not converge"},
                     {Status::kNoWindow, "missing key or time"}})
    reasons[py::int_(static_cast<int>(status))] = reason;
  module.attr("STATUS") = reasons;

  py::class_<Fits>(module, "Fits")
      .def("status", results<Status, &Fits::status>)
      .def("n", results<std::int64_t, &Fits::n>)
      .def("coef", results<double, &Fits::coef>)
      .def("stderr", results<double, &Fits::standard_errors>)
      .def("rss", results<double, &Fits::rss>)
      .def("r2", results<double, &Fits::r2>)
      .def("values", results<double, &Fits::values>)
      .def("slopes", results<double, &Fits::slopes>)
      .def("p",
           [](const Fits& fits) {
             return to_array(without_gil(100 * fits.size(), [&] { return fits.p_values(); }));
           })
      .def("residual_sd", [](const Fits& fits) { return to_array(fits.residual_sd()); })
      .def("chi2", [](const Fits& fits) { return to_array(fits.chi2()); })
      .def("chi2_p", [](const Fits& fits) { return to_array(fits.chi2_p()); })
      .def("terms", &Fits::terms)
      .def("variables", [](const Fits& fits) { return to_list(fits.variables()); })
      .def("doubtful", &Fits::doubtful)
      .def("most_cancelling", &Fits::most_cancelling)
      .def("at", &Fits::at)
      .def("evaluate", evaluate_all)
      .def("evaluate_each", evaluate_each)
      .def("model", [](const Fits& fits) { return fits.model(); })
      .def("to_bytes",
           [](const Fits& fits, std::string_view notes) {
             return py::bytes(without_gil(100 * fits.size(), [&] { return fits.to_bytes(notes); }));
           })
      .def_static(
          "notes_in",
          [](const py::bytes& bytes) { return py::bytes(Fits::notes_in(std::string_view(bytes))); })
      .def_static("from_bytes", [](const py::bytes& bytes, const std::optional<Model>& model) {
        return Fits::from_bytes(std::string_view(bytes), model);
      });

  module.def("summarize_groups", summarize_groups);
  module.def("merge_summaries", [](const Model& model, const std::vector<std::string>& parts) {
    return py::bytes(merged(model, parts).to_bytes());
  });
  module.def("fit_summaries",
             [](const Model& model, const std::vector<std::vector<std::string>>& groups,
                py::handle given, std::size_t inputs) {
               const Adjustments adjustments = adjustments_of(given, model.terms(inputs));
               return without_gil(SIZE_MAX, [&] {
                 return fit_each(
                     groups.size(), model, [&](std::size_t k) { return merged(model, groups[k]); },
                     adjustments, interruptible(1));
               });
             });
  module.def("window_places", [](py::handle window, std::size_t rows) {
    const auto [order, starts, ends] = window_places(window_of(window), rows);
    const auto copy = [](const std::vector<std::uint32_t>& values) {
      return py::array_t<std::uint32_t>(std::ssize(values), values.data());
    };
    return py::make_tuple(copy(order), copy(starts), copy(ends));
  });

  module.def("fit_many", [](py::handle x, py::handle y, py::handle settings, const Model& model,
                            py::handle given, std::size_t count) {
    const Dataset t(x, y, settings);
    const Adjustments adjustments = adjustments_of(given, model.terms(t.x.columns().size()));
    return without_gil(count * (t.y.size() + 100),
                       [&] { return fit_many(t.x, t.y, count, model, t.options, adjustments); });
  });
  module.def("fit_groups", [](py::handle x, py::handle y, py::handle settings, const Model& model,
                              py::handle given, py::handle groups, std::size_t count) {
    const Dataset t(x, y, settings);
    const Adjustments adjustments = adjustments_of(given, model.terms(t.x.columns().size()));
    const View labels = view_of(groups);
    return without_gil(10 * t.y.size(), [&] {
      return fit_groups(t.x, t.y, labels, count, model, t.options, adjustments);
    });
  });
  module.def("fit_rolling", [](py::handle x, py::handle y, py::handle settings, const Model& model,
                               py::handle given, py::handle extent, py::handle at) {
    const Window window = window_of(extent);
    const Dataset t(x, y, settings);
    const Adjustments adjustments = adjustments_of(given, model.terms(t.x.columns().size()));
    const std::optional<Inputs> points = at.is_none() ? std::nullopt : std::optional(inputs_of(at));
    return without_gil(100 * t.y.size(), [&] {
      return fit_rolling(t.x, t.y, window, model, t.options, points ? &*points : nullptr,
                         adjustments);
    });
  });
}

}  // namespace leastwise::python
