#include "summaries/gram_reducer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bases/design_tiles.hpp"

namespace leastwise::detail {
namespace {

// In two built-in terms and a weight, over their sizes.
constexpr double kTermRounding = 0x1p-96;

class GramReducer final : public TileReducer {
 public:
  GramReducer(std::size_t size, ScaledColumn y, bool low_parts, std::size_t capacity)
      : found_{Gram(size), std::vector<Range>(size)},
        y_(y),
        low_parts_(low_parts),
        capacity_(capacity),
        terms_(size),
        extents_(2 * padded()) {}

  void add(const Tile& tile) override {
    const std::size_t rows = tile.design.rows;
    std::copy_n(tile.design.columns, tile.design.terms, terms_.begin());
    if (tile.design.terms + 1 < terms_.size()) terms_[tile.design.terms] = ones_like(tile.y);
    terms_.back() = {tile.y, nullptr, y_.scale, y_.offset, 0};
    const bool is_weighted = tile.weights.hi != nullptr;
    if (space_.empty()) make_space(is_weighted);
    const double max_weight =
        is_weighted ? kernel().scan(tile.weights.hi, rows).max * tile.weights.scale : 1;
    const DdMatrixView values = part(0, is_weighted);
    const double error = kernel().add_gram({.design = {rows, terms_.size(), terms_.data()},
                                            .weights = tile.weights,
                                            .max_weight = max_weight,
                                            .values = values,
                                            .weighted = is_weighted ? part(2, true) : values,
                                            .least = extents_.data(),
                                            .greatest = extents_.data() + padded(),
                                            .sums = found_.gram.products.data()});
    found_.gram.error = std::max(found_.gram.error, error);
    ++additions_;
    for (std::size_t j = 0; j < terms_.size(); ++j) {
      const Range range{extents_[j], extents_[padded() + j]};
      found_.ranges[j] = found_.ranges[j].joined(range);
      squared_bound(j) +=
          static_cast<double>(rows) * max_weight * range.magnitude() * range.magnitude();
    }
  }

  void merge(const GramReducer& other) {
    Gram& gram = found_.gram;
    for (std::size_t j = 0; j < gram.size(); ++j) {
      for (std::size_t i = 0; i <= j; ++i)
        gram.at(i, j) = gram.at(i, j) + other.found_.gram.at(i, j);
      squared_bound(j) += other.found_.gram.max_abs[j];
      found_.ranges[j] = found_.ranges[j].joined(other.found_.ranges[j]);
    }
    gram.error = std::max(gram.error, other.found_.gram.error);
    additions_ = std::max(additions_, other.additions_) + 1;
  }

  void serialize(Archive& archive) {
    Gram& gram = found_.gram;
    archive(std::span(gram.products), std::span(gram.max_abs), gram.error, additions_);
    for (Range& range : found_.ranges) archive(range.min, range.max);
  }

  GramSummary finish() && {
    found_.gram.error += kTermRounding + 4 * kDdRoundoff * static_cast<double>(additions_);
    for (double& max_abs : found_.gram.max_abs) max_abs = std::sqrt(max_abs);
    return std::move(found_);
  }

 private:
  [[nodiscard]] std::size_t padded() const { return round_up(terms_.size(), kMaxLanes); }
  double& squared_bound(std::size_t j) { return found_.gram.max_abs[j]; }

  void make_space(bool is_weighted) {
    const std::size_t parts = is_weighted ? 4 : 1 + static_cast<std::size_t>(low_parts_);
    space_ = AlignedBuffer(capacity_, parts * padded());
    for (std::size_t k = 0; k < std::min<std::size_t>(parts, 2); ++k)
      std::fill(space_.column(k * padded() + terms_.size()), space_.column((k + 1) * padded()),
                0.0);
  }

  [[nodiscard]] DdMatrixView part(std::size_t first, bool is_weighted) const {
    return {space_.column(first * padded()),
            low_parts_ || is_weighted ? space_.column((first + 1) * padded()) : nullptr,
            space_.stride()};
  }

  GramSummary found_;
  ScaledColumn y_;
  bool low_parts_;
  std::size_t capacity_;
  std::size_t additions_ = 0;  // that any one tile's sums have been through
  std::vector<DesignColumn> terms_;
  std::vector<double> extents_;
  AlignedBuffer space_;
};

}  // namespace

GramSummary GramSummary::of(const Rows& rows, const Solution& unsolved, bool with_ones,
                            ParallelFor& runner) {
  const Basis& basis = *unsolved.basis;
  const std::size_t size = basis.terms() + (with_ones ? 2 : 1);
  const auto width = static_cast<double>(size);
  const TilePlan plan{.tile_rows = basis.is_exact() ? 512U : 256U,
                      .w_exponent = unsolved.w_exponent,
                      .nanoseconds_per_row = width * (0.3 + width / 50),
                      .low_parts = true,
                      .least_part_rows = 1024};
  return reduce_tiles(rows, runner, basis, plan,
                      [&](std::size_t capacity) {
                        return GramReducer(size, unsolved.target(nullptr), !basis.is_exact(),
                                           capacity);
                      })
      .finish();
}

// Their solve in double-double grows with terms³, and with many terms QR is no slower per row.
bool GramSummary::is_preferred(std::size_t rows, std::size_t terms) {
  if (!kernel().has_fma) return terms <= 12;
  return terms <= 16 || (terms <= 128 && 4 * rows >= 3 * terms * (terms - 16));
}

bool GramSummary::holds(std::size_t column) const {
  const double size = ranges[column].magnitude();
  const double max_abs = gram.max_abs[column];
  return std::isfinite(gram.at(column, column).hi) &&
         (size == 0 || (max_abs > 0x1p-200 && size < 0x1p200));
}

}  // namespace leastwise::detail
