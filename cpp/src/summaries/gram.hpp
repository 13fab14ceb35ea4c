// The products of all pairs of some columns in double-double, and the fits that follow from them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "solve/solution.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {

struct Gram {
  explicit Gram(std::size_t size) : products(size * size), max_abs(size) {}

  [[nodiscard]] std::size_t size() const { return max_abs.size(); }

  DoubleDouble& at(std::size_t i, std::size_t j) { return products[place(i, j)]; }
  [[nodiscard]] DoubleDouble at(std::size_t i, std::size_t j) const {
    return products[place(i, j)];
  }

  // Multiplies a column by a power of two.
  void scale(std::size_t column, double factor);

  // Completes a solution that has its sample, as the fit of one column by some others. `triangle`
  // may get their R, column by column.
  void solve(std::span<const std::size_t> terms, std::size_t target, Solution& solution,
             std::vector<double>* triangle = nullptr) const;

  std::vector<DoubleDouble> products;
  // A product's error is below `error` times the reaches of its two columns.
  std::vector<double> max_abs;
  double error = 0;

 private:
  [[nodiscard]] std::size_t place(std::size_t i, std::size_t j) const {
    return std::max(i, j) * size() + std::min(i, j);
  }
};

// All that a fit needs of its rows.
struct GramSystem {
  GramSystem(Solution with_basis, Gram products);

  [[nodiscard]] std::size_t y() const { return gram.size() - 1; }

  Solution unsolved;  // whose coefficients are zero
  Gram gram;          // its terms come first, and y last
};

}  // namespace leastwise::detail
