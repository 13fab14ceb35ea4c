#include "bases/standardized_basis.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace leastwise::detail {

StandardizedBasis::StandardizedBasis(std::shared_ptr<const Basis> inner,
                                     std::vector<Range> term_ranges)
    : inner_(std::move(inner)),
      ranges_(std::move(term_ranges)),
      changes_(ranges_.size()),
      constant_(inner_->constant()) {
  const std::vector<Range>& ranges = ranges_;
  for (std::size_t j = 0; j < ranges.size(); ++j) {
    if (ranges[j] == Range{} || ranges[j].magnitude() == 0) continue;
    changes_[j].exponent = exponent_above(ranges[j].magnitude());
    if (!constant_ && ranges[j].min == ranges[j].max) {
      constant_ = {j, 1, to_dd(1) / to_dd(ranges[j].min * power_of_two(-changes_[j].exponent))};
    }
  }
  for (std::size_t j = 0; constant_ && j < ranges.size(); ++j) {
    if (ranges[j].min < ranges[j].max && ranges[j].subtracts_exactly()) {
      const double scale = power_of_two(-changes_[j].exponent);
      changes_[j].offset = (ranges[j].min * scale + ranges[j].max * scale) / 2;
    }
  }
}

bool StandardizedBasis::centres_any() const {
  return std::ranges::any_of(changes_, [](const Change& change) { return change.offset != 0; });
}

// A centred term brings the constant with it.
bool StandardizedBasis::nests_at(std::size_t terms) const {
  return !centres_any() || constant_->first + constant_->count <= terms;
}

void StandardizedBasis::fill(const Points& points, DdMatrixView scratch,
                             std::span<DesignColumn> out) const {
  inner_->fill(points, scratch, out);
  const Layout layout = inner_->layout();
  for (std::size_t local = 0; local < out.size(); ++local) {
    const Change& change = changes_[layout.term(points.cell, local)];
    out[local].scale = power_of_two(-change.exponent);
    out[local].offset = change.offset;
  }
}

void StandardizedBasis::to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
                                Centres centres) const {
  if (constant_) {
    DoubleDouble moved{};
    double moved_bound = 0;
    for (std::size_t j = 0; j < coef.size(); ++j) {
      if (changes_[j].offset == 0) continue;
      moved = moved - coef[j] * changes_[j].offset;
      moved_bound += bounds[j] * std::abs(changes_[j].offset);
    }
    constant_->add(moved, coef);
    for (double& bound : bounds.subspan(constant_->first, constant_->count)) {
      bound += moved_bound * std::abs(constant_->coefficient.hi);
    }
  }
  inner_->to_user(coef, bounds, centres);
}

void StandardizedBasis::describe(std::span<const double> rms, std::span<UserTerm> out) const {
  inner_->describe(rms, out);
  for (std::size_t j = 0; j < out.size(); ++j) {
    const double offset = std::abs(changes_[j].offset);
    out[j] = {out[j].exponent - changes_[j].exponent, std::abs(out[j].least - offset),
              out[j].greatest + offset};
  }
}

void StandardizedBasis::rank_scales(std::span<const double> rms, std::span<RankScale> out) const {
  inner_->rank_scales(rms, out);
  for (std::size_t j = 0; j < out.size(); ++j) out[j].noise += std::abs(changes_[j].offset);
}

}  // namespace leastwise::detail
