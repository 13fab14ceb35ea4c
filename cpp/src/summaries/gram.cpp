#include "summaries/gram.hpp"

#include <cmath>

#include "kernels/aligned_buffer.hpp"
#include "summaries/inverse_r.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {

// Inline, it makes GCC 12 see an overflow in copies of the vectors.
Gram::Gram(std::size_t size) : products(size * size), norms(size) {}

void Gram::clear() {
  std::ranges::fill(products, DoubleDouble{});
  std::ranges::fill(norms, 0.0);
  error = 0;
}

void Gram::scale(std::size_t column, double factor) {
  for (std::size_t i = 0; i < size(); ++i) at(i, column) = scaled(at(i, column), factor);
  at(column, column) = scaled(at(column, column), factor);
  norms[column] *= factor;
}

void Gram::merge(const Gram& other) {
  kernel().add_dds(other.products.data(), products.size(), products.data());
  for (std::size_t j = 0; j < size(); ++j) norms[j] = std::hypot(norms[j], other.norms[j]);
  error = std::max(error, other.error) + 4 * kDdRoundoff;
}

// Tᵀ·G·T, by way of G·T.
void Gram::transform(const Gram& other, std::span<const Triplet> change,
                     std::vector<DoubleDouble>& space) {
  clear();
  const std::size_t height = other.size();
  space.assign(size() * height, DoubleDouble{});
  for (const auto& [to, from, factor] : change) {
    for (std::size_t i = 0; i < height; ++i)
      space[to * height + i] = space[to * height + i] + other.at(i, from) * factor;
    norms[to] += std::abs(factor.hi) * other.norms[from];
  }
  for (std::size_t j = 0; j < size(); ++j) {
    for (const auto& [to, from, factor] : change) {
      if (to <= j) at(to, j) = at(to, j) + space[j * height + from] * factor;
    }
  }
  error = other.error +
          32 * kDdRoundoff *
              std::floor(1 + static_cast<double>(change.size()) / static_cast<double>(size()));
}

NormalBounds<double> Gram::solve(std::span<const std::size_t> columns, double shift,
                                 DoubleDouble* solution, DdMatrixView inverse_r,
                                 double* triangle) const {
  const std::size_t terms = columns.size() - 1;
  std::vector<double> own_norms(columns.size());
  for (std::size_t j = 0; j <= terms; ++j) own_norms[j] = norms[columns[j]];
  // The elimination's own rounding acts as a further error in the products.
  const double total_error = error + 16 * kDdRoundoff * static_cast<double>(terms + 2);
  const AlignedBuffer space =
      terms > kMaxSumsDegree ? AlignedBuffer(terms, 2 * terms + 3) : AlignedBuffer();
  return kernel().solve_normal({products.data(), size(), terms, columns.data(), own_norms.data(),
                                total_error, shift, triangle, space.column(0)},
                               solution, inverse_r);
}

void Gram::cholesky(double* triangle) const {
  std::vector<std::size_t> columns = iota(size());
  columns.push_back(size() - 1);
  std::vector<DoubleDouble> unused(size() + 1);
  InverseR inverse(size(), true);
  for (int exponent = -105; exponent < 0; exponent += 3) {
    const double shift = power_of_two(exponent);
    if (solve(columns, shift, unused.data(), inverse.storage(), triangle).orthogonality_loss <
        kInfinity)
      break;
  }
  for (std::size_t j = 0; j < size(); ++j) {
    if (at(j, j).hi <= 0) std::fill_n(triangle + j * size(), j + 1, 0.0);
  }
}

void Gram::serialize(Archive& archive) {
  for (std::size_t j = 0; j < size(); ++j) archive(std::span(&products[j * size()], j + 1));
  archive(std::span(norms), error);
}

}  // namespace leastwise::detail
