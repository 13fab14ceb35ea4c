// Rolling fits of any model. The windows of a block share the basis of a reference fit, and sum
// their Gram matrices in double-double. They fit the reference's residuals in place of y, so that
// data without noise needs no second pass for each window.
#include <algorithm>
#include <cmath>
#include <utility>

#include "bases/design_tiles.hpp"
#include "batch/rolling.hpp"
#include "summaries/power_sums.hpp"
#include "support/iota.hpp"

namespace leastwise::detail {
namespace {

class BlockRoller {
 public:
  BlockRoller(const Windows& windows, const PendingBlock& block, const Series& rows,
              const FitState& reference)
      : windows_(windows),
        block_(block),
        reference_(reference),
        window_(std::make_shared<FitState>(reference)),
        terms_(windows.state.terms),
        size_(terms_ + 3),
        columns_(iota(terms_ + 1)),
        values_(rows.y.size() * size_),
        weights_(rows.y.size()) {
    const Inputs inputs = rows.x;
    const Rows adapted = reference.adapt(Rows::of(inputs, rows.y, rows.options));
    ParallelFor runner(rows.options.execution);
    const Solution& solution = reference.solution;
    rounded_ = PowerSums::of(adapted, 0, runner).rounded_inputs();
    for_each_tile(adapted, runner, *solution.basis, solution.w_exponent, [&](std::size_t capacity) {
      return [&, space = AlignedBuffer(capacity, 2)](const Tile& tile) {
        const ScaledColumn y = solution.target(tile.y);
        kernel().residuals(tile.design, solution.coef.data(), y, space.dd_at(0));
        for (std::size_t i = 0; i < tile.design.rows; ++i) {
          DoubleDouble* const row = &values_[tile.source_row(i) * size_];
          for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms))
            row[term.index] = Tile::value(term, i);
          row[terms_] = {space.column(0)[i], space.column(1)[i]};
          row[terms_ + 1] = to_dd(1);
          row[terms_ + 2] = to_dd(tile.y[i] * y.scale);
          weights_[tile.source_row(i)] = {
              tile.weight(i),
              tile.weights.lo == nullptr ? 0 : tile.weights.lo[i] * tile.weights.scale};
        }
      };
    });
    y_centre_ = values_[block.length(0) * size_ - 1].hi;  // of the row that lies in every window
    for (std::size_t i = size_ - 1; i < values_.size(); i += size_)
      values_[i] = two_sum(values_[i].hi, -y_centre_);
  }

  // Suffixes are kept only at intervals, and filled in between, so that memory stays small.
  void roll() {
    const std::size_t split = block_.length(0);
    const auto interval = static_cast<std::size_t>(std::sqrt(split)) + 1;
    const Sums none{Gram(size_), 0};
    std::vector<Sums> marks(split / interval + 2, none);
    Sums window = none;
    for (std::size_t row = split; row-- > 0;) {
      add(row, window);
      if (row % interval == 0) marks[row / interval] = window;
    }
    std::vector<Sums> suffixes(interval + 1, none);
    std::size_t filled = SIZE_MAX;
    Sums prefix = none;
    for (std::size_t i = 0, next = split; i < block_.size(); ++i) {
      if (i % 256 == 0) windows_.runner.check_cancelled();
      for (; next < block_.ends[i] - block_.starts[0]; ++next) add(next, prefix);
      if (block_.pending[i] == 0) continue;
      const std::size_t start = block_.starts[i] - block_.starts[0];
      if (const std::size_t mark = start / interval; mark != std::exchange(filled, mark)) {
        suffixes[interval] = marks[mark + 1];
        for (std::size_t k = interval; k-- > 0;) {
          suffixes[k] = suffixes[k + 1];
          if (mark * interval + k < split) add(mark * interval + k, suffixes[k]);
        }
      }
      window = suffixes[start % interval];
      kernel().add_dds(prefix.gram.products.data(), size_ * size_, window.gram.products.data());
      if (!solve(window.gram, window.rows + prefix.rows)) continue;
      record(block_.first + i, block_.first + i - block_.starts[0]);
      block_.pending[i] = 0;
    }
  }

 private:
  // The columns are the terms, the residual, a one and y.
  struct Sums {
    Gram gram;
    std::size_t rows;
  };

  void add(std::size_t row, Sums& sums) const {
    if (weights_[row].hi == 0) return;
    kernel().add_row_gram(&values_[row * size_], weights_[row], size_, sums.gram.products.data());
    ++sums.rows;
  }

  // Returns whether the fit is accepted.
  bool solve(Gram& gram, std::size_t rows) {
    constexpr double kUnderflow = 0x1p-400;
    for (std::size_t j = 0; j <= terms_; ++j)
      gram.norms[j] = std::sqrt(gram.at(j, j).hi) + kUnderflow;
    gram.error = kDdRoundoff * static_cast<double>(4 * rows + 16 * size_);
    const DoubleDouble weight = gram.at(terms_ + 1, terms_ + 1);
    const DoubleDouble total = gram.at(terms_ + 1, terms_ + 2);
    const DoubleDouble squares = gram.at(terms_ + 2, terms_ + 2);
    Solution& solution = window_->solution;
    solution.zeroed_terms = 0;
    solution.rows = rows;
    solution.total_weight = weight.hi;
    solution.y_squares = squares + (total + total + weight * y_centre_) * y_centre_;
    solution.centered_tss = {squares - total * (total / weight), 4 * gram.error * squares.hi};
    solve_gram(gram, columns_, solution);
    if (!is_well_conditioned(solution) || !solution.centered_tss.is_accurate() ||
        !reads_as_well(solution))
      return false;

    const Solution& reference = reference_.solution;
    double sizes = gram.norms[terms_];
    for (std::size_t j = 0; j < terms_; ++j) {
      sizes += std::abs(reference.coef[j].hi) * gram.norms[j];
      solution.coef[j] = normalized(sloppy_add(solution.coef[j], reference.coef[j]));
    }
    const double noise = residual_rounding(terms_, sizes);
    solution.curve_error += noise;
    solution.rss.error += 2 * noise * (std::sqrt(solution.rss.value.hi) + noise);
    solution.floor =
        residual_rounding(terms_, solution.term_sizes() + std::sqrt(solution.rss.value.hi));
    solution.fits_exactly = solution.acceptance().is_exact();
    if (solution.fits_exactly) solution.rss.value = {};
    // Rows that lie on an exact reference have its coefficients, with its spare terms dropped.
    if (solution.fits_exactly && reference.fits_exactly && gram.norms[terms_] <= 2 * noise) {
      solution.coef = reference.coef;
      window_->coefficients = reference_.coefficients;
      return solution.acceptance().accepts_curve();
    }
    window_->coefficients = user_coefficients(solution);
    return window_->coefficients.are_accepted;
  }

  // Large integers are rounded about the reference's origin. A window that spans far less than the
  // block would lose less about an origin of its own.
  [[nodiscard]] bool reads_as_well(const Solution& solution) const {
    constexpr double kMaxLoss = 256;
    if (rounded_.y && solution.y_squares.hi > kMaxLoss * kMaxLoss * solution.centered_tss.value.hi)
      return false;
    return !rounded_.x || solution.inverse_r.amplification(
                              std::vector(terms_, std::sqrt(solution.total_weight))) <= kMaxLoss;
  }

  void record(std::size_t index, std::size_t own_row) const {
    const Fit fit(window_);
    FitsState& state = windows_.state;
    state.record(index, fit);
    if (!windows_.is_at_own_rows || fit.inputs() == 1 || weights_[own_row].hi == 0)
      return windows_.record_value_and_slope(index, fit);
    const Solution& solution = window_->solution;
    DoubleDouble value{};
    for (std::size_t j = 0; j < terms_; ++j)
      value = value + values_[own_row * size_ + j] * solution.coef[j];
    state.values[index] =
        rounded(scaled(value, power_of_two(solution.y_exponent)) + solution.y_origin);
    state.slopes[index] = kNan;
  }

  const Windows& windows_;
  const PendingBlock& block_;
  const FitState& reference_;
  std::shared_ptr<FitState> window_;  // the fit of each in turn
  std::size_t terms_;
  std::size_t size_;
  std::vector<std::size_t> columns_;
  std::vector<DoubleDouble> values_;
  std::vector<DoubleDouble> weights_;  // zero for a row that is left out
  double y_centre_ = 0;
  Rounded rounded_;
};

}  // namespace

void roll_gram(const Windows& windows, const PendingBlock& block, const Fit& reference) {
  BlockRoller(windows, block, windows.rows_of(block), reference.state()).roll();
}

}  // namespace leastwise::detail
