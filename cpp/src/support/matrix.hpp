#pragma once

#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace leastwise::detail {

// A small dense matrix, stored by columns.
class Matrix {
 public:
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), entries_(rows * columns) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] double* data() { return entries_.data(); }
  [[nodiscard]] const double* data() const { return entries_.data(); }

  double& operator()(std::size_t i, std::size_t j) { return entries_[j * rows_ + i]; }
  double operator()(std::size_t i, std::size_t j) const { return entries_[j * rows_ + i]; }

  [[nodiscard]] std::span<double> column(std::size_t j) { return {data() + j * rows_, rows_}; }
  [[nodiscard]] std::span<const double> column(std::size_t j) const {
    return {data() + j * rows_, rows_};
  }

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::vector<double> entries_;
};

inline double dot_product(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

inline void add_multiple(std::span<double> to, double factor, std::span<const double> values) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * values[i];
}

}  // namespace leastwise::detail
