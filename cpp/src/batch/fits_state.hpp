// All that a Fits holds. Threads may record different fits at the same time.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "fit/fit_state.hpp"
#include "leastwise/fits.hpp"
#include "support/large_array.hpp"
#include "support/lazy.hpp"

namespace leastwise::detail {

inline bool reads_in_lanes(const FitSpec& spec) {
  return spec.units.y.quantity == Quantity::kNumber && spec.weighting != Weighting::kRoot;
}

class FitsState {
 public:
  FitsState(FitSpec shared, Purpose for_purpose, std::size_t count, bool of_windows,
            std::optional<bool> has_lanes = {});

  [[nodiscard]] Job job() const { return {spec.model, spec.inputs, Method::kAuto, purpose}; }

  void record(std::size_t index, const Fit& fit);
  void record_failure(std::size_t index, Status why, std::size_t rows);
  // A run of fits, from the kernel's results.
  void record(std::size_t first, std::size_t count, const DdMatrixView& results,
              const double* rows);

  // Fits that differ from `design` only in their y. These record and keep at once.
  void share(const FitSpec& of, const Solution& design);
  void record(std::size_t index, const Solution& solution, std::span<const double> user_coef);

  // Keep what `fit_at` needs.
  void keep(std::size_t index, const Fit& fit);
  void keep(std::size_t index, const FitBatch& lanes, const DdMatrixView& results,
            std::size_t lane);
  [[nodiscard]] Fit fit_at(std::size_t index) const;

  // Of a fit that succeeded.
  [[nodiscard]] double dof_at(std::size_t index) const {
    return figures_.empty() ? static_cast<double>(n[index]) - static_cast<double>(terms)
                            : figures_[index].dof;
  }
  [[nodiscard]] double noise_dof_at(std::size_t index) const {
    if (!figures_.empty()) return figures_[index].noise_dof;
    return spec.weighting == Weighting::kSigma ? kInfinity : dof_at(index);
  }
  [[nodiscard]] double residual_sd_at(std::size_t index) const {
    if (!figures_.empty()) return figures_[index].residual_sd;
    return dof_at(index) > 0 ? std::sqrt(rss[index] / dof_at(index)) : kNan;
  }

  // About how far y strays from its mean.
  [[nodiscard]] double y_spread_at(std::size_t index) const;

  // What the curves of most fits need, which is much less than a Fit.
  struct CompactFit {
    const Basis* basis;  // null for powers of x scaled to its range
    Range x_range;
    double x_origin;
    double y_scale;
    std::span<const DoubleDouble> coef;
    std::span<const double> design;  // equal for fits with equal leverages
    bool may_have_gap = false;
  };
  [[nodiscard]] std::optional<CompactFit> compact_at(std::size_t index,
                                                     std::span<DoubleDouble> space) const;

  // So many values for each fit, brought into the order of the rows if they are not in it.
  template <class T>
  [[nodiscard]] std::vector<T> reordered(std::span<const T> each, std::size_t width) const {
    std::vector<T> found = large_vector<T>(each.size());
    const auto move = [&](auto size) {
      for (std::size_t row = 0; row < status.size(); ++row) {
        for (std::size_t j = 0; j < size; ++j)
          found[row * size + j] = each[(places ? (*places)[row] : row) * size + j];
      }
    };
    width == 1 ? move(std::integral_constant<std::size_t, 1>()) : move(width);
    return found;
  }

  // All but the arguments of the constructor.
  void serialize(Archive& archive);

  const FitSpec spec;  // each fit has origins of its own
  const Purpose purpose;
  const std::size_t terms;  // zero for exact smoothing splines, which each have their own
  const bool is_rolling;
  const Polynomial* const lane_polynomial;  // the model, if its fits can be made side by side
  const LargeArray<Status> status;
  const LargeArray<std::int64_t> n;
  std::span<double> coef;
  std::span<double> errors;
  std::span<double> rss;
  std::span<double> r2;
  std::span<double> values;
  std::span<double> slopes;
  std::atomic<std::size_t> doubtful = 0;
  // How many rows each fit was given: the steps between `group_starts`, or else `series_length`.
  std::vector<std::size_t> group_starts;
  std::size_t series_length = 0;
  // Windows within groups are fitted group by group, and this is where each row's went. An array is
  // brought back into the rows' order when it is first asked for.
  std::shared_ptr<const LargeArray<std::uint32_t>> places;
  struct {
    Lazy<std::vector<Status>> status;
    Lazy<std::vector<std::int64_t>> n;
    Lazy<std::vector<double>> coef, errors, rss, r2, values, slopes;
  } in_row_order;

 private:
  static constexpr std::size_t kKeptFields = FitBatch::kXOrigin + 1;

  [[nodiscard]] std::size_t record_size() const { return kKeptFields + 8 * terms; }
  [[nodiscard]] bool is_shared(std::size_t index) const {
    return shared_ && shared_->has_fit[index] != 0;
  }
  void serialize_kept(Archive& archive, std::size_t index);
  [[nodiscard]] Solution solution_from_lanes(std::size_t index, FitSpec& own) const;
  [[nodiscard]] Solution solution_from_shared(std::size_t index) const;

  std::unordered_map<std::size_t, Fit> fits_;  // those that were made one by one
  std::mutex fits_mutex_;
  struct Figures {
    double dof;
    double noise_dof;
    double residual_sd;
  };
  std::vector<Figures> figures_;  // empty for plain fits, where they follow from the others
  LargeArray<double> storage_;    // of all the spans, since one block can have large pages
  std::span<double> sums_;        // of those that have no Fit: fields, sums and coefficients

  struct Shared {
    FitSpec spec;
    Solution design;
    std::vector<double> unit_errors;
    LargeArray<DoubleDouble> kept;  // for each fit, its coefficients and then five figures
    std::vector<std::uint8_t> has_fit;
  };
  std::optional<Shared> shared_;
};

}  // namespace leastwise::detail
