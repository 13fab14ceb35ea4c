// Many fits of one model in one call. A series that cannot be fitted spoils no other, but bad
// input, such as an infinite value, throws as it does in `fit`. Known points, bounds and a ridge
// apply to each fit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "leastwise/accumulator.hpp"
#include "leastwise/fit.hpp"

namespace leastwise {

namespace detail {
class FitsState;
}

enum class Status : std::uint8_t {
  kOk,
  kNoRows,
  kTooFewRows,
  kDependentTerms,    // for a polynomial, too few distinct x
  kIncompleteWindow,  // cut short by an end, or with fewer usable rows than were asked for
  kNoConvergence,
  kNoWindow,  // the row is in no group
};

// Arrays with one entry, or one for each term, for each fit. Those of a failed fit are NaN.
class Fits {
 public:
  explicit Fits(std::shared_ptr<const detail::FitsState> state) noexcept;

  [[nodiscard]] const Model& model() const noexcept;
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] std::size_t terms() const noexcept;
  [[nodiscard]] std::vector<Variable> variables() const;  // the inputs, then y
  [[nodiscard]] std::span<const Status> status() const;
  [[nodiscard]] std::span<const std::int64_t> n() const;
  [[nodiscard]] std::span<const double> coef() const;
  [[nodiscard]] std::span<const double> standard_errors() const;
  [[nodiscard]] std::span<const double> rss() const;
  [[nodiscard]] std::span<const double> r2() const;

  // As those of Fit.
  [[nodiscard]] std::vector<double> p_values() const;
  [[nodiscard]] std::vector<double> residual_sd() const;
  [[nodiscard]] std::vector<double> chi2() const;
  [[nodiscard]] std::vector<double> chi2_p() const;

  // How many have fewer than kDoubtfulDigits.
  [[nodiscard]] std::size_t doubtful() const noexcept;

  // Only windows have these: the curve and its slope at each one's own row.
  [[nodiscard]] std::span<const double> values() const;
  [[nodiscard]] std::span<const double> slopes() const;

  // Only series and groups have these, since keeping every window's fit would cost more than the
  // rows do. `evaluate` writes every point for each fit in turn.
  [[nodiscard]] Fit at(std::size_t index) const;
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation evaluate(const Inputs& x, std::span<double> out,
                         const Execution& execution = {}) const;

  // Each row of x by the fit that `fits` numbers. Any other number gives NaN.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Extrapolation evaluate_each(const Inputs& x, const View& fits, std::span<double> out,
                              const Execution& execution = {}) const;

  // As those of Fit.
  [[nodiscard]] std::string to_bytes(std::string_view notes = {}) const;
  [[nodiscard]] static std::string notes_in(std::string_view bytes);
  [[nodiscard]] static Fits from_bytes(std::string_view bytes,
                                       const std::optional<Model>& model = {});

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

// For rows that lie in several places: `visit` gets each group's rows, added to a copy of `start`.
void accumulate_groups(const Inputs& x, const View& y, const View& groups, std::size_t count,
                       const Accumulator& start, const Options& options,
                       const std::function<void(std::size_t group, const Accumulator&)>& visit);

// The fits of so many accumulators of one model, which are asked for in turn.
[[nodiscard]] Fits fit_each(std::size_t count, const Model& model,
                            const std::function<Accumulator(std::size_t)>& accumulator,
                            const Adjustments& adjustments = {}, const Execution& execution = {});

// Which rows the window of each row has. It never reaches into another group.
struct Window {
  // So many that end with its own, or that have it in their middle. With zero, and no duration, all
  // up to its own.
  std::size_t rows = 0;
  bool is_centred = false;
  // Each row's time, in any unit. They must not fall within a group.
  std::span<const std::int64_t> times = {};
  // In place of `rows`: those up to its own that are less than this much earlier.
  std::uint64_t duration = 0;
  // The fewest usable rows. Without it, a count that an end cuts short gives no fit.
  std::optional<std::size_t> min_rows = {};
  // As for `fit_groups`.
  std::optional<View> groups = {};
  std::size_t group_count = 0;
};

// One fit for each row, in the rows' order. `at` moves each window's value and slope to a point of
// its own.
[[nodiscard]] Fits fit_rolling(const Inputs& x, const View& y, const Window& window,
                               const Model& model,
                               const Options& options = {.nan_policy = NanPolicy::kOmit},
                               const Inputs* at = nullptr, const Adjustments& adjustments = {});

// To the `window` rows that end with each.
[[nodiscard]] Fits fit_rolling(const Inputs& x, const View& y, std::size_t window,
                               const Model& model,
                               const Options& options = {.nan_policy = NanPolicy::kOmit},
                               const Inputs* at = nullptr, const Adjustments& adjustments = {});

// The window of row i has the rows from order[starts[i]] to before order[ends[i]].
struct WindowPlaces {
  std::vector<std::uint32_t> order;
  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> ends;
};

[[nodiscard]] WindowPlaces window_places(const Window& window, std::size_t rows);

}  // namespace leastwise
