#include "summaries/gram.hpp"

#include <cmath>
#include <memory>
#include <utility>

#include "kernels/aligned_buffer.hpp"
#include "solve/from_power_sums.hpp"

namespace leastwise::detail {

void Gram::scale(std::size_t column, double factor) {
  for (std::size_t i = 0; i < size(); ++i) at(i, column) = scaled(at(i, column), factor);
  at(column, column) = scaled(at(column, column), factor);
  max_abs[column] *= factor;
}

void Gram::solve(std::span<const std::size_t> terms, std::size_t target, Solution& solution,
                 std::vector<double>* triangle) const {
  const std::size_t count = terms.size();
  const std::size_t width = count + 1;
  const auto packed = std::make_unique_for_overwrite<DoubleDouble[]>(count * width);
  const SmallVector<double> max_abs_values(width);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = i; j < count; ++j) packed[i * count + j] = at(terms[i], terms[j]);
    packed[count * count + i] = at(terms[i], target);
    max_abs_values[i] = max_abs[terms[i]];
  }
  max_abs_values[count] = max_abs[target];
  // The elimination's own rounding acts as a further error in the products.
  const double rounding = 16 * kDdRoundoff * static_cast<double>(count + 2);
  if (triangle != nullptr) triangle->assign(count * count, 0.0);
  const AlignedBuffer space =
      count > kMaxSumsDegree ? AlignedBuffer(count, 2 * count + 3) : AlignedBuffer();
  solve_normal({count, packed.get(), count, packed.get() + count * count, at(target, target),
                max_abs_values.data(), error + rounding, nullptr,
                triangle == nullptr ? nullptr : triangle->data(), space.column(0)},
               solution);
}

GramSystem::GramSystem(Solution with_basis, Gram products)
    : unsolved(std::move(with_basis)), gram(std::move(products)) {
  unsolved.coef.assign(unsolved.basis->terms(), DoubleDouble{});
  unsolved.term_rms.resize(unsolved.terms());
  for (std::size_t j = 0; j < unsolved.terms(); ++j)
    unsolved.term_rms[j] = std::sqrt(std::abs(gram.at(j, j).hi) / unsolved.total_weight);
}

}  // namespace leastwise::detail
