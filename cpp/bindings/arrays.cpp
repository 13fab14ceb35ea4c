// NumPy arrays as views, in place whatever their type, byte order and stride.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

py::handle tick_function;  // gives the nanoseconds in one count of a dtype of times

View strided(const py::array& array) {
  const py::dtype dtype = array.dtype();
  const char kind = dtype.kind();
  const bool is_time = kind == 'M' || kind == 'm';
  if (!is_time && std::string_view("fiub").find(kind) == std::string_view::npos) {
    throw py::type_error("expected real numbers, got " + std::string(py::str(dtype)));
  }
  const Encoding encoding{
      .kind = kind == 'f'              ? Encoding::Kind::kFloat
              : kind == 'i' || is_time ? Encoding::Kind::kSigned
                                       : Encoding::Kind::kUnsigned,
      .bytes = static_cast<std::uint8_t>(dtype.itemsize()),
      .swapped = dtype.byteorder() == (std::endian::native == std::endian::little ? '>' : '<')};
  const View view(array.data(), static_cast<std::size_t>(array.shape(0)), array.strides(0),
                  encoding);
  if (!is_time) return view;
  const py::object tick = call(tick_function, dtype);
  return view.as(kind == 'M' ? Quantity::kTime : Quantity::kDuration, tick.cast<double>());
}

py::ssize_t series_step(const py::array& array) { return array.ndim() == 2 ? array.strides(1) : 0; }

py::array vector_of(py::handle object) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("expected a NumPy array");
  auto array = py::reinterpret_borrow<py::array>(object);
  if (array.ndim() != 1 && array.ndim() != 2)
    throw py::value_error("expected one or two dimensions");
  return array;
}

}  // namespace

View view_of(py::handle column) {
  if (PyTuple_Check(column.ptr())) {
    const auto parts = py::reinterpret_borrow<py::tuple>(column);
    const py::array values = vector_of(parts[0]);
    const py::array mask = vector_of(parts[1]);
    if (mask.dtype().kind() != 'b' || !mask.attr("shape").equal(values.attr("shape"))) {
      throw py::value_error("expected one boolean of the mask for each value");
    }
    return view_of(values)
        .masked(static_cast<const bool*>(mask.data()), mask.strides(0))
        .repeated(series_step(values), series_step(mask));
  }
  const py::array array = vector_of(column);
  return strided(array).repeated(series_step(array));
}

Inputs inputs_of(py::handle columns) {
  std::vector<View> views;
  if (PyList_Check(columns.ptr())) {
    for (const py::handle column : columns) views.push_back(view_of(column));
    return views;
  }
  if (!py::isinstance<py::array>(columns)) return view_of(columns);
  const auto array = py::reinterpret_borrow<py::array>(columns);
  if (array.ndim() != 2) return view_of(columns);
  const auto count = static_cast<std::size_t>(array.shape(1));
  views.reserve(count);
  const View first = strided(array).repeated(array.strides(1));
  for (std::size_t j = 0; j < count; ++j) views.push_back(first.series(j).repeated(0));
  return views;
}

py::array_t<double> to_array(std::span<const double> values) {
  py::array_t<double> array(static_cast<py::ssize_t>(values.size()));
  std::ranges::copy(values, array.mutable_data());
  return array;
}

void bind_arrays(py::module_& module) {
  module.def("connect_numpy", [](py::object tick_of) {
    tick_function = tick_of.release();
    // pybind11 finds NumPy's API on first use, and gives up the GIL to do so. That must not happen
    // in a daemon thread's first call, which may come as the interpreter exits.
    static_cast<void>(py::dtype::of<double>());
  });
}

}  // namespace leastwise::python
