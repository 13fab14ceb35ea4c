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

// A view for whichever of the types has the array's item size.
template <class T, class... Others>
std::optional<View> view_as(const py::array& array, const py::dtype& dtype) {
  if (dtype.itemsize() != sizeof(T)) {
    if constexpr (sizeof...(Others) > 0) return view_as<Others...>(array, dtype);
    return std::nullopt;
  }
  const bool swapped =
      dtype.byteorder() == (std::endian::native == std::endian::little ? '>' : '<');
  const auto make = swapped ? View::of_bytes<Swapped<T>> : View::of_bytes<T>;
  return make(array.data(), static_cast<std::size_t>(array.shape(0)), array.strides(0));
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
  const py::dtype dtype = array.dtype();
  std::optional<View> view;
  if (dtype.kind() == 'f') {
    view = view_as<double, float, Half, long double>(array, dtype);
  } else if (dtype.kind() == 'i') {
    view = view_as<std::int64_t, std::int32_t, std::int16_t, std::int8_t>(array, dtype);
  } else if (dtype.kind() == 'u' || dtype.kind() == 'b') {
    view = view_as<std::uint64_t, std::uint32_t, std::uint16_t, std::uint8_t>(array, dtype);
  }
  if (!view) throw py::type_error("expected real numbers, got " + std::string(py::str(dtype)));
  return *view;
}

py::array_t<double> to_array(std::span<const double> values) {
  py::array_t<double> array(static_cast<py::ssize_t>(values.size()));
  std::ranges::copy(values, array.mutable_data());
  return array;
}

}  // namespace leastwise::python
