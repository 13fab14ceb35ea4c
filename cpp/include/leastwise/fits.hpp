// Many fits of one model in one call. A series that cannot be fitted spoils no other, but bad
// input, such as an infinite value, throws as it does in `fit`. Known points, bounds and a ridge
// apply to each fit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "leastwise/fit.hpp"

namespace leastwise {

namespace detail {
class FitsState;
}

enum class Status : std::uint8_t {
  kOk,
  kNoRows,
  kTooFewRows,
  kDependentTerms,  // for a polynomial, too few distinct x
  kIncompleteWindow,
  kNoConvergence,
};

// Arrays with one entry, or one for each term, for each fit. Those of a failed fit are NaN.
class Fits {
 public:
  explicit Fits(std::shared_ptr<const detail::FitsState> state) noexcept;

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] std::size_t terms() const noexcept;
  [[nodiscard]] std::vector<Variable> variables() const;  // the inputs, then y
  [[nodiscard]] std::span<const Status> status() const noexcept;
  [[nodiscard]] std::span<const std::int64_t> n() const noexcept;
  [[nodiscard]] std::span<const double> coef() const noexcept;
  [[nodiscard]] std::span<const double> standard_errors() const noexcept;
  [[nodiscard]] std::span<const double> rss() const noexcept;
  [[nodiscard]] std::span<const double> r2() const noexcept;

  // As those of Fit.
  [[nodiscard]] std::vector<double> p_values() const;
  [[nodiscard]] std::vector<double> residual_sd() const;
  [[nodiscard]] std::vector<double> chi2() const;
  [[nodiscard]] std::vector<double> chi2_p() const;

  // How many have fewer than kDoubtfulDigits.
  [[nodiscard]] std::size_t doubtful() const noexcept;

  // Only windows have these: the curve and its slope at each one's last row.
  [[nodiscard]] std::span<const double> values() const noexcept;
  [[nodiscard]] std::span<const double> slopes() const noexcept;

  // Only series and groups have these, since keeping every window's fit would cost more than the
  // rows do. `evaluate` writes every point for each fit in turn.
  [[nodiscard]] Fit at(std::size_t index) const;
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation evaluate(const Inputs& x, std::span<double> out,
                         const Execution& execution = {}) const;

  // Of polynomials in one shared x, the fit whose terms cancel most, and so about the least
  // Fit::equation_digits. Nothing if some series has no fit.
  [[nodiscard]] std::optional<Fit> most_cancelling() const;

 private:
  std::shared_ptr<const detail::FitsState> state_;
};

// x, y and the weights are the first of `count` series; see View::repeated.
[[nodiscard]] Fits fit_many(const Inputs& x, const View& y, std::size_t count, const Model& model,
                            const Options& options = {.nan_policy = NanPolicy::kOmit},
                            const Adjustments& adjustments = {});

// `groups` labels each row from 0 to count − 1. Any other label leaves the row out.
[[nodiscard]] Fits fit_groups(const Inputs& x, const View& y, const View& groups, std::size_t count,
                              const Model& model,
                              const Options& options = {.nan_policy = NanPolicy::kOmit},
                              const Adjustments& adjustments = {});

// One fit for each row, to the `window` rows that end with it. `at` moves each window's value and
// slope to a point of its own.
[[nodiscard]] Fits fit_rolling(const Inputs& x, const View& y, std::size_t window,
                               const Model& model,
                               const Options& options = {.nan_policy = NanPolicy::kOmit},
                               const Inputs* at = nullptr, const Adjustments& adjustments = {});

}  // namespace leastwise
