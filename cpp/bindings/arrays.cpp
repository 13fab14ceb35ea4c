// NumPy arrays as views, in place whatever their type, byte order and stride.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

// IEEE binary16, which C++20 lacks.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits / 1024 % 32;
    const int fraction = bits % 1024;
    double size =
        std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
    if (exponent == 31) size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return bits >= 0x8000 ? -size : size;
  }
};

template <class T>
struct Swapped {
  std::array<std::byte, sizeof(T)> bytes;

  explicit operator double() const {
    auto native = bytes;
    std::ranges::reverse(native);
    return static_cast<double>(std::bit_cast<T>(native));
  }
};

using ViewMaker = View (*)(const void* data, std::size_t size, std::ptrdiff_t byte_stride);

// For whichever of the types has the dtype's size.
template <class T, class... Others>
ViewMaker maker_among(const py::dtype& dtype) {
  if (dtype.itemsize() != sizeof(T)) {
    if constexpr (sizeof...(Others) > 0) return maker_among<Others...>(dtype);
    return nullptr;
  }
  const bool swapped =
      dtype.byteorder() == (std::endian::native == std::endian::little ? '>' : '<');
  return swapped ? View::of_bytes<Swapped<T>> : View::of_bytes<T>;
}

ViewMaker maker_for(const py::dtype& dtype) {
  ViewMaker maker = nullptr;
  if (dtype.kind() == 'f') {
    maker = maker_among<double, float, Half, long double>(dtype);
  } else if (dtype.kind() == 'i') {
    maker = maker_among<std::int64_t, std::int32_t, std::int16_t, std::int8_t>(dtype);
  } else if (dtype.kind() == 'u' || dtype.kind() == 'b') {
    maker = maker_among<std::uint64_t, std::uint32_t, std::uint16_t, std::uint8_t>(dtype);
  }
  if (maker == nullptr)
    throw py::type_error("expected real numbers, got " + std::string(py::str(dtype)));
  return maker;
}

py::array vector_of(py::handle object) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("expected a NumPy array");
  auto array = py::reinterpret_borrow<py::array>(object);
  if (array.ndim() != 1) throw py::value_error("expected a one-dimensional array");
  return array;
}

}  // namespace

View view_of(py::handle column) {
  if (PyTuple_Check(column.ptr())) {
    const auto parts = py::reinterpret_borrow<py::tuple>(column);
    const View values = view_of(parts[0]);
    const py::array mask = vector_of(parts[1]);
    if (mask.dtype().kind() != 'b' || static_cast<std::size_t>(mask.size()) != values.size()) {
      throw py::value_error("expected one boolean of the mask for each value");
    }
    return values.masked(static_cast<const bool*>(mask.data()), mask.strides(0));
  }
  const py::array array = vector_of(column);
  return maker_for(array.dtype())(array.data(), static_cast<std::size_t>(array.shape(0)),
                                  array.strides(0));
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
  const ViewMaker maker = maker_for(array.dtype());
  views.reserve(static_cast<std::size_t>(array.shape(1)));
  for (py::ssize_t j = 0; j < array.shape(1); ++j) {
    views.push_back(maker(static_cast<const std::byte*>(array.data()) + j * array.strides(1),
                          static_cast<std::size_t>(array.shape(0)), array.strides(0)));
  }
  return views;
}

py::array_t<double> to_array(std::span<const double> values) {
  py::array_t<double> array(static_cast<py::ssize_t>(values.size()));
  std::ranges::copy(values, array.mutable_data());
  return array;
}

}  // namespace leastwise::python
