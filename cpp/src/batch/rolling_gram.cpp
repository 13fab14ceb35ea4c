// Rolling fits of any model. The windows of a block take the basis of an ordinary fit to all their
// rows, in which the normal equations are well conditioned, and sum those in double-double.
#include <algorithm>
#include <cmath>

#include "bases/design_tiles.hpp"
#include "batch/rolling.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "solve/from_gram.hpp"
#include "solve/from_power_sums.hpp"
#include "solve/refine.hpp"

namespace leastwise::detail {
namespace {

// Up to this length, an ordinary fit of each window is about as quick.
constexpr std::size_t kShortWindow = 12;

class BlockRoller {
 public:
  BlockRoller(const Windows& windows, const Series& rows, const FitState& own)
      : windows_(windows),
        window_(std::make_shared<FitState>(own)),
        terms_(windows.state.terms),
        size_(terms_ + 2),
        values_(rows.y.size() * size_),
        weights_(rows.y.size()) {
    const Inputs inputs = rows.x;
    const Rows adapted = own.adapt(Rows::of(inputs, rows.y, rows.options));
    ParallelFor runner(rows.options.execution);
    const double y_scale = power_of_two(-own.solution.y_exponent);
    for_each_tile(adapted, runner, *own.solution.basis, own.solution.w_exponent, [&](std::size_t) {
      return [&](const Tile& tile) {
        for (std::size_t i = 0; i < tile.design.rows; ++i) {
          DoubleDouble* const row = &values_[tile.source_row(i) * size_];
          for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms))
            row[term.index] = Tile::value(term, i);
          row[terms_] = to_dd(1);
          row[terms_ + 1] = to_dd(tile.y[i] * y_scale);
          weights_[tile.source_row(i)] = {
              tile.weight(i),
              tile.weights.lo == nullptr ? 0 : tile.weights.lo[i] * tile.weights.scale};
        }
      };
    });
    if (own.solution.basis->constant())
      y_offset_ = values_[(windows.length - 1) * size_ + terms_ + 1].hi;
    for (std::size_t i = terms_ + 1; i < values_.size(); i += size_)
      values_[i] = two_sum(values_[i].hi, -y_offset_);
  }

  // Suffixes are kept only at intervals, and filled in between, so that memory stays small.
  void roll(std::size_t first, std::size_t end) {
    const std::size_t back = windows_.length - 1;
    const auto interval = static_cast<std::size_t>(std::sqrt(back)) + 1;
    const Sums none{std::vector<DoubleDouble>(size_ * size_), 0};
    std::vector<Sums> marks(back / interval + 2, none);
    Sums suffix = none;
    for (std::size_t row = back; row-- > 0;) {
      add(row, suffix);
      if (row % interval == 0) marks[row / interval] = suffix;
    }
    std::vector<Sums> suffixes(interval + 1, none);
    Sums prefix = none;
    for (std::size_t i = 0; i < end - first; ++i) {
      if (i % interval == 0) {
        windows_.runner.check_cancelled();
        suffixes[interval] = marks[i / interval + 1];
        for (std::size_t k = interval; k-- > 0;) {
          suffixes[k] = suffixes[k + 1];
          if (i + k < back) add(i + k, suffixes[k]);
        }
      }
      add(back + i, prefix);
      Sums& window = suffixes[i % interval];
      kernel().add_dds(prefix.products.data(), size_ * size_, window.products.data());
      window.rows += prefix.rows;
      if (const std::optional<Status> failure = shortage(window.rows, terms_)) {
        windows_.state.record_failure(first + i, *failure, window.rows);
      } else if (solve(window)) {
        record(first + i, back + i);
      } else {
        windows_.fit_alone(first + i);
      }
    }
  }

 private:
  // Of the terms, a one and y, in pairs.
  struct Sums {
    std::vector<DoubleDouble> products;
    std::size_t rows;
  };

  void add(std::size_t row, Sums& sums) const {
    if (weights_[row].hi == 0) return;
    kernel().add_row_gram(&values_[row * size_], weights_[row], size_, sums.products.data());
    ++sums.rows;
  }

  // False if the sums do not settle the fit.
  bool solve(const Sums& sums) {
    const auto entry = [&](std::size_t j, std::size_t k) { return sums.products[j * size_ + k]; };
    const DoubleDouble weight = entry(terms_, terms_);
    const DoubleDouble total = entry(terms_, terms_ + 1);
    const DoubleDouble squares = entry(terms_ + 1, terms_ + 1);
    const double error = kDdRoundoff * static_cast<double>(4 * windows_.length + 32 * size_);
    Solution& solution = window_->solution;
    solution.method = Method::kSums;
    solution.fits_exactly = false;
    solution.zeroed_terms = 0;
    solution.y_offset = y_offset_;
    solution.rows = sums.rows;
    solution.total_weight = weight.hi;
    solution.y_squares = squares + (total + total + weight * y_offset_) * y_offset_;
    solution.centered_tss = {squares - total * (total / weight), 4 * error * squares.hi};

    constexpr double kUnderflow = 0x1p-400;
    const SmallVector<DoubleDouble> products(terms_);
    const SmallVector<double> max_abs(terms_ + 1);
    max_abs[terms_] = std::sqrt(squares.hi) + kUnderflow;
    for (std::size_t j = 0; j < terms_; ++j) {
      products[j] = entry(j, terms_ + 1);
      max_abs[j] = std::sqrt(entry(j, j).hi) + kUnderflow;
    }
    solve_normal({terms_, sums.products.data(), size_, products.data(), squares, max_abs.data(),
                  error, nullptr},
                 solution);
    if (!is_well_conditioned(solution)) return false;
    window_->coefficients = user_coefficients(solution);
    if (!needs_no_pass({}, solution, window_->coefficients)) return false;
    solution.restore_offset();
    return true;
  }

  void record(std::size_t index, std::size_t last_row) const {
    const Fit fit(window_);
    FitsState& state = windows_.state;
    state.record(index, fit);
    if (!windows_.is_at_own_rows || fit.inputs() == 1 || weights_[last_row].hi == 0)
      return windows_.record_value_and_slope(index, fit);
    const Solution& solution = window_->solution;
    DoubleDouble value{};
    for (std::size_t j = 0; j < terms_; ++j)
      value = value + values_[last_row * size_ + j] * solution.coef[j];
    state.values[index] =
        rounded(scaled(value, power_of_two(solution.y_exponent)) + solution.y_origin);
    state.slopes[index] = kNan;
  }

  const Windows& windows_;
  std::shared_ptr<FitState> window_;  // the fit of each in turn
  std::size_t terms_;
  std::size_t size_;
  std::vector<DoubleDouble> values_;
  std::vector<DoubleDouble> weights_;  // zero for a row that is left out
  double y_offset_ = 0;
};

}  // namespace

void roll_gram(const Windows& windows, std::size_t first, std::size_t end) {
  for (; first < end; first += windows.length) {
    const std::size_t last = std::min(end, first + windows.length);
    const Series rows = windows.rows_of(first, last);
    std::optional<Fit> overall;
    try {
      if (windows.length > kShortWindow && windows.state.terms <= kMaxSumsDegree) {
        Options options = rows.options;
        if (!is_linear(windows.state.spec.model)) options.method = Method::kQr;
        overall = fit(rows.x, rows.y, windows.state.spec.model, options);
      }
    } catch (const InputError&) {
      overall.reset();  // each window will say why
    }
    if (overall) {
      BlockRoller(windows, rows, overall->state()).roll(first, last);
      continue;
    }
    for (std::size_t row = first; row < last; ++row) windows.fit_alone(row);
  }
}

}  // namespace leastwise::detail
