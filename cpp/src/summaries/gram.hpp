// The Gram matrix of some weighted columns in double-double, with a bound on its errors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "kernels/kernel_table.hpp"
#include "support/archive.hpp"

namespace leastwise::detail {

// An entry of a sparse change of basis: new column `to` gets `factor` times old column `from`.
struct Triplet {
  std::size_t to;
  std::size_t from;
  DoubleDouble factor;
};

struct Gram {
  explicit Gram(std::size_t size);

  [[nodiscard]] std::size_t size() const { return norms.size(); }

  DoubleDouble& at(std::size_t i, std::size_t j) { return products[index(i, j)]; }
  [[nodiscard]] DoubleDouble at(std::size_t i, std::size_t j) const {
    return products[index(i, j)];
  }

  void clear();

  // Multiplies a column by a power of two.
  void scale(std::size_t column, double factor);

  // Adds other rows with the same columns.
  void merge(const Gram& other);

  // Becomes the Gram matrix of the other's rows in another basis. `space` is for working.
  void transform(const Gram& other, std::span<const Triplet> change,
                 std::vector<DoubleDouble>& space);

  // Solves the normal equations for the last of `columns`, which rise, on those before it. The
  // other arguments are those of NormalSystem and Kernel::solve_normal.
  NormalBounds<double> solve(std::span<const std::size_t> columns, double shift,
                             DoubleDouble* solution, DdMatrixView inverse_r,
                             double* triangle) const;

  // Writes the Cholesky factor column by column. If the matrix is singular to within its rounding,
  // the factor is that of the matrix with its diagonal raised by about as much.
  void cholesky(double* triangle) const;

  void serialize(Archive& archive);

  std::vector<DoubleDouble> products;
  // Bounds on the columns' norms. A product's error is below `error` times two of them.
  std::vector<double> norms;
  double error = 0;

 private:
  [[nodiscard]] std::size_t index(std::size_t i, std::size_t j) const {
    return std::max(i, j) * size() + std::min(i, j);
  }
};

}  // namespace leastwise::detail
