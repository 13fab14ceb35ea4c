#include "summaries/inverse_r.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/aligned_buffer.hpp"

namespace leastwise::detail {

void InverseR::append_reversed(std::span<const double> row) {
  const std::size_t first = ++terms_ - row.size();
  spans_.push_back({first, entries_.size() - first});
  entries_.insert(entries_.end(), row.rbegin(), row.rend());
}

InverseR InverseR::as_banded() const {
  InverseR banded;
  for (std::size_t j = 0; j < terms_; ++j) {
    std::vector<double> reversed(row(j) + first(j), row(j) + j + 1);
    std::ranges::reverse(reversed);
    banded.append_reversed(reversed);
  }
  return banded;
}

void InverseR::serialize(Archive& archive) {
  std::size_t terms = terms_;
  bool banded = is_banded();
  bool low_parts = has_low_parts();
  archive(terms, banded, low_parts);
  archive.require(terms <= kMaxTerms && !(banded && low_parts), "the number of terms");
  if (banded) {
    for (std::size_t j = 0; j < terms; ++j) {
      std::vector<double> reversed;
      if (!archive.is_loading())
        std::reverse_copy(row(j) + first(j), row(j) + j + 1, std::back_inserter(reversed));
      archive(reversed);
      archive.require(!reversed.empty() && reversed.size() <= j + 1, "a band");
      if (archive.is_loading()) append_reversed(reversed);
    }
    return;
  }
  archive.require_words(terms * terms / 2);
  if (archive.is_loading()) *this = InverseR(terms, low_parts);
  for (std::size_t j = 0; j < (low_parts ? 2 : 1) * terms; ++j) {
    archive(std::span(&entries_[j * terms], j % terms + 1));
  }
}

std::vector<double> InverseR::times(std::span<const double> effects) const {
  std::vector<double> coef(terms_);
  for (std::size_t j = 0; j < terms_; ++j) {
    const double* const entries = row(j);
    const double effect = effects[j];
    for (std::size_t i = first(j); i <= j; ++i) coef[i] += entries[i] * effect;
  }
  return coef;
}

std::vector<double> InverseR::transposed_times(std::span<const double> values) const {
  std::vector<double> effects(terms_);
  for (std::size_t j = 0; j < terms_; ++j) {
    effects[j] = std::transform_reduce(row(j) + first(j), row(j) + j + 1, &values[first(j)], 0.0);
  }
  return effects;
}

std::vector<double> InverseR::effects(std::span<const DoubleDouble> coef) const {
  std::vector<double> effects(terms_);
  std::ranges::transform(coef, effects.begin(), rounded);
  for (std::size_t j = terms_; j-- > 0;) {
    effects[j] /= row(j)[j];
    for (std::size_t i = first(j); i < j; ++i) effects[i] -= row(j)[i] * effects[j];
  }
  return effects;
}

double InverseR::scaled_squares(std::size_t j, std::span<const double> scales) const {
  return std::transform_reduce(
      row(j) + first(j), row(j) + j + 1, &scales[first(j)], 0.0, std::plus<>(),
      [](double entry, double scale) { return (entry * scale) * (entry * scale); });
}

double InverseR::amplification(std::span<const double> norms) const {
  double squares = 0;
  for (std::size_t j = 0; j < terms_; ++j) {
    double sum = 0;
    for (std::size_t i = first(j); i <= j; ++i) sum += std::abs(row(j)[i]) * norms[i];
    squares += sum * sum;
  }
  return std::sqrt(squares);
}

// QR shortens the cell's columns of R⁻ᵀ to a triangle. Taking them in reverse makes it a lower one.
const double* InverseR::of_cell(const Layout& layout, std::size_t cell,
                                std::vector<double>& space) const {
  if (spans_.empty()) return row(0);
  constexpr std::size_t kBlockRows = 128;
  const std::size_t size = layout.local_terms;
  const AlignedBuffer block(kHeadroom + kBlockRows, size);
  space.assign(2 * size * size, 0.0);
  double* const upper = &space[size * size];
  std::size_t rows = 0;
  for (std::size_t j = cell; j < terms_; ++j) {
    if (first(j) < cell + layout.band || j >= layout.term(cell, layout.band)) {
      for (std::size_t local = 0; local < size; ++local) {
        block.column(size - 1 - local)[kHeadroom + rows] = at(j, layout.term(cell, local)).hi;
      }
      ++rows;
    }
    if (rows == kBlockRows || j + 1 == terms_) {
      kernel().householder_update(upper, size, 0, block.column(0) + kHeadroom,
                                  std::exchange(rows, 0), block.stride());
    }
  }
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = 0; i <= j; ++i)
      space[j * size + i] = upper[(size - 1 - i) * size + size - 1 - j];
  }
  return space.data();
}

}  // namespace leastwise::detail
