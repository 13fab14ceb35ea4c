// The calls behind NumPy's and MATLAB's names.
#include "bindings.hpp"

namespace leastwise::python {
namespace {

// (x, rss, singular values or the square factor). Deficiency is an ordinary outcome here, and gives
// (the number of leading columns that are independent, the square factor).
py::tuple solve_matrix(py::handle a, py::handle b, bool transposed) {
  const Inputs columns = inputs_of(a);
  const Inputs sides = inputs_of(b);
  const std::size_t size = columns.columns().size();
  const std::size_t work =
      size * (size + sides.columns().size()) * (size == 0 ? 0 : columns.columns()[0].size());
  try {
    const LstsqResult result = without_gil(work, [&] {
      return transposed ? shortest_solution(columns, sides.columns(), interruptible(0))
                        : lstsq(columns, sides.columns(), interruptible(0));
    });
    return py::make_tuple(
        to_array(result.x), to_array(result.rss),
        to_array(result.singular_values.empty() ? result.square_factor : result.singular_values));
  } catch (const DependentColumns& error) {
    return py::make_tuple(error.independent_terms(), to_array(error.square_factor()));
  }
}

py::array_t<double> evaluate_powers(py::handle coef, py::handle x) {
  const View given = view_of(coef);
  std::vector<double> values(given.size());
  given.read(0, values.size(), values.data());
  const View input = view_of(x);
  return filled_array(input.size(), values.size(), [&](std::span<double> out) {
    polyval(values, input, out, interruptible(0));
  });
}

}  // namespace

void bind_matrices(py::module_& module) {
  module.def("lstsq", solve_matrix);
  module.def("polyval", evaluate_powers);
}

}  // namespace leastwise::python
