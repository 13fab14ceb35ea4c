#include <pybind11/stl.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

struct Callable {
  py::object function;  // takes one fresh array per input
  py::object convert;   // gives a column for (result or exception, rows), or raises

  void operator()(std::span<const double* const> x, std::span<double> out) const {
    const GilHeld gil;
    const py::tuple inputs(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) inputs[i] = to_array({x[i], out.size()});
    py::object result = try_call(function, inputs);
    if (!result) {
      const py::error_already_set error;
      if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
      result = error.value();
    }
    const auto is_plain = [&] {
      if (Py_TYPE(result.ptr()) != Py_TYPE(inputs[0].ptr())) return false;
      const auto array = py::reinterpret_borrow<py::array>(result);
      return array.ndim() == 1 && array.dtype().kind() == 'f' &&
             std::cmp_equal(array.size(), out.size());
    };
    if (!is_plain()) result = call(convert, result, out.size());
    const View values = view_of(result);
    if (values.size() != out.size()) throw py::value_error("expected one value for each row");
    values.read(0, out.size(), out.data());
  }
};

Model function_model(std::string name, py::object convert, std::int64_t identity,
                     py::object function, std::vector<std::string> parameters,
                     std::size_t required) {
  // Copies of the callback share the references, so that only their release needs the GIL.
  const std::shared_ptr<Callable> shared(new Callable{std::move(function), std::move(convert)},
                                         [](Callable* callable) {
                                           const GilHeld gil;
                                           delete callable;
                                         });
  return Function(
             std::move(name),
             [shared](std::span<const double* const> x, std::span<double> out) {
               (*shared)(x, out);
             },
             static_cast<std::uint64_t>(identity))
      .with_parameters(std::move(parameters), required);
}

// The parameters of each built-in part.
py::list parameters_of(const Model& model) {
  py::list all;
  for (const Model::Part& part : model.parts()) {
    if (const auto* const polynomial = std::get_if<Polynomial>(&part)) {
      all.append(py::make_tuple("polynomial", polynomial->degree(), polynomial->degrees(),
                                polynomial->intercept()));
    } else if (const auto* const fourier = std::get_if<Fourier>(&part)) {
      all.append(py::make_tuple("fourier", fourier->harmonics(), kind_of(fourier->quantity()),
                                std::vector{fourier->period()}, std::vector{0.0}));
    } else if (const auto* const spline = std::get_if<Spline>(&part)) {
      all.append(py::make_tuple("spline", spline->degree(), kind_of(spline->quantity()),
                                spline->knots(), spline->knot_rests()));
    } else if (const auto* const smooth = std::get_if<Smooth>(&part)) {
      all.append(
          py::make_tuple("smooth", smooth->lam(),
                         smooth->knots() ? std::optional(Model(*smooth->knots())) : std::nullopt));
    } else if (const auto* const categorical = std::get_if<Categorical>(&part)) {
      all.append(py::make_tuple("categorical", categorical->levels()));
    } else if (const auto* const absorbed = std::get_if<Absorbed>(&part)) {
      all.append(py::make_tuple("absorbed", absorbed->columns, absorbed->levels));
    } else if (const auto* const composite = std::get_if<Composite>(&part)) {
      all.append(py::make_tuple("composite", static_cast<int>(composite->kind), composite->models,
                                composite->positions));
    }
  }
  return all;
}

}  // namespace

void bind_models(py::module_& module) {
  module.attr("MAX_TERMS") = kMaxTerms;
  module.attr("MAX_SMOOTH_TERMS") = kMaxSmoothTerms;
  py::class_<Model>(module, "Model")
      .def_static("polynomial", [](std::int64_t degree,
                                   bool intercept) { return Model(Polynomial(degree, intercept)); })
      .def_static("tensor",
                  [](const std::vector<std::int64_t>& degrees, bool intercept) {
                    return Model(Polynomial::tensor(degrees, intercept));
                  })
      .def_static("fourier",
                  [](py::handle period, std::int64_t harmonics) {
                    const View given = view_of(period);
                    double length = 0;
                    given.read(0, std::min<std::size_t>(given.size(), 1), &length);
                    return Model(Fourier(length, harmonics, given.quantity()));
                  })
      .def_static("spline",
                  [](py::handle knots, std::int64_t degree) {
                    return Model(Spline::on(view_of(knots), degree));
                  })
      .def_static(
          "smooth",
          [](py::handle knots, std::optional<double> lam) {
            return Model(knots.is_none() ? Smooth(lam) : Smooth(Spline::on(view_of(knots)), lam));
          })
      .def_static("function", function_model)
      .def_static(
          "categorical",
          [](std::vector<std::string> levels) { return Model(Categorical(std::move(levels))); })
      .def_static("absorbed",
                  [](std::vector<std::size_t> columns, std::vector<std::size_t> levels) {
                    return Model(Absorbed{std::move(columns), std::move(levels)});
                  })
      .def_static("sum", [](const std::vector<Model>& models) { return sum_of(models); })
      .def_static("product",
                  [](std::vector<Model> models, bool first_runs_fastest) {
                    return Model(Composite{first_runs_fastest ? Composite::Kind::kReversedProduct
                                                              : Composite::Kind::kProduct,
                                           std::move(models),
                                           {}});
                  })
      .def("of_columns", of_columns)
      .def("without", without)
      .def("term_groups", term_groups)
      .def("parameters", parameters_of)
      .def("names", &Model::names)
      .def("terms", &Model::terms);
}

}  // namespace leastwise::python
