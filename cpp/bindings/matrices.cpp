// The calls behind NumPy's and MATLAB's names.
#include <pybind11/complex.h>

#include <algorithm>
#include <cmath>

#include "bindings.hpp"

namespace leastwise::python {
namespace {

using Complex = std::complex<double>;

// Each complex number becomes the real 2×2 matrix that multiplies as it does, or in a right-hand
// side the first column of that.
py::array embedded(const py::array& matrix, bool is_side) {
  const py::array_t<Complex> converted(matrix);
  const auto given = converted.unchecked<2>();
  const py::ssize_t width = (is_side ? 1 : 2) * given.shape(1);
  py::array_t<double> real({2 * given.shape(0), width});
  double* upper = real.mutable_data();
  for (py::ssize_t i = 0; i < given.shape(0); ++i, upper += width) {
    for (py::ssize_t j = 0; j < given.shape(1); ++j) {
      upper[width] = given(i, j).imag();
      *upper++ = given(i, j).real();
      if (is_side) continue;
      upper[width] = given(i, j).real();
      *upper++ = -given(i, j).imag();
    }
  }
  return real;
}

// From values that are stored column by column.
template <class Number>
py::array to_matrix(std::span<const double> values, std::size_t rows, std::size_t columns) {
  py::array_t<Number> matrix({rows, columns});
  const auto* const numbers = reinterpret_cast<const Number*>(values.data());
  Number* out = matrix.mutable_data();
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) *out++ = numbers[j * rows + i];
  }
  return matrix;
}

py::array to_square(std::span<const double> values, std::size_t size) {
  return py::array_t<double, py::array::f_style>({size, size}, values.data());
}

// (x, rss, rank, singular values or the square factor or None). Deficiency is an ordinary outcome
// here, and may give (the number of leading columns that are independent, the square factor).
py::tuple solve_matrix(const py::array& a, const py::array& b, bool adjoint, bool may_depend) {
  const bool is_complex = a.dtype().kind() == 'c';
  const std::size_t parts = is_complex ? 2 : 1;
  const py::array real_a = is_complex ? embedded(a, false) : a;
  const py::array real_b = is_complex ? embedded(b, true) : b;
  const Inputs columns = inputs_of(real_a);
  const Inputs right = inputs_of(real_b);
  const std::span<const View> sides = right.columns();
  const std::size_t size = columns.columns().size();
  const auto rows = static_cast<std::size_t>(a.shape(0));
  try {
    const LstsqResult result = without_gil(size * (size + sides.size()) * rows, [&] {
      if (adjoint) return shortest_solution(columns, sides, interruptible(0));
      return lstsq(columns, sides, interruptible(0),
                   may_depend ? Dependence::kShortest : Dependence::kRefuse);
    });
    const auto shaped = is_complex ? to_matrix<Complex> : to_matrix<double>;
    return py::make_tuple(shaped(result.x, adjoint ? rows : size / parts, sides.size()),
                          to_array(result.rss), result.rank / parts,
                          result.square_factor.empty()     ? py::object(py::none())
                          : result.singular_values.empty() ? to_square(result.square_factor, size)
                                                           : to_array(result.singular_values));
  } catch (const DependentColumns& error) {
    return py::make_tuple(error.independent_terms() / parts,
                          is_complex || error.square_factor().empty()
                              ? py::object(py::none())
                              : to_square(error.square_factor(), size));
  }
}

py::array_t<py::ssize_t> pivots(const py::array& transposed) {
  const bool is_complex = transposed.dtype().kind() == 'c';
  const py::array real = is_complex ? embedded(transposed, false) : transposed;
  const Inputs rows = inputs_of(real);
  const std::vector<std::size_t> order = without_gil(static_cast<std::size_t>(real.size()), [&] {
    return pivot_columns(rows, is_complex ? 2 : 1, interruptible(0));
  });
  py::array_t<py::ssize_t> array(static_cast<py::ssize_t>(order.size()));
  std::ranges::copy(order, array.mutable_data());
  return array;
}

// The highest power comes first. None if there are no coefficients, or one is not finite.
py::object evaluate_powers(py::handle coef, py::handle x) {
  const View given = view_of(coef);
  std::vector<double> values(given.size());
  given.read(0, values.size(), values.data());
  std::ranges::reverse(values);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (given.size() == 0 || !std::ranges::all_of(values, is_finite)) return py::none();
  const View input = view_of(x);
  return filled_array(input.size(), values.size(), [&](std::span<double> out) {
    polyval(values, input, out, interruptible(0));
  });
}

}  // namespace

void bind_matrices(py::module_& module) {
  module.def("lstsq", solve_matrix);
  module.def("pivots", pivots);
  module.def("polyval", evaluate_powers);
}

}  // namespace leastwise::python
