// A forward search (Hadi and Simonoff, 1993). From the half that fits best, rows join for as long
// as the fit of the members can account for them. With ordinary noise all of them do, so the
// deviation is that of plain least squares, and intervals cover as they should even with few rows.
#include "estimators/inliers.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "estimators/row_sample.hpp"
#include "estimators/trimmed_squares.hpp"
#include "leastwise/errors.hpp"
#include "predict/evaluate.hpp"

namespace leastwise::detail {
namespace {

// With this much of its own value in the fit, the other members cannot vouch for a row.
constexpr double kSelfSupporting = 0.8;

// How many standard errors away all `outside` rows must lie, before no choice of that many among
// normal residuals could have done so by chance. It is Chernoff's bound on the beta distribution of
// the members' share of the squares, times the number of choices.
double cutoff_for(double members, double outside, double terms) {
  const double dof = std::max(members - terms, 1.0);
  const double rows = members + outside;
  const double needed =
      members * std::log(rows / members) + outside * std::log(rows / outside) + std::numbers::ln10;
  double square = 1e-3;
  // A fixed-point iteration for t², which rises to it from below.
  for (int step = 0; step < 40; ++step) {
    const double exponent =
        (2 * needed + outside * std::log(std::max(square, 1.0))) / (dof + outside);
    square = ((dof + outside) * std::exp(exponent) - dof) / outside;
  }
  return std::sqrt(square);
}

// The least difference between two values of y.
double step_of_readings(const ReweightedRows& data) {
  std::vector<double> y = read_all(data.rows.y);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = std::isnan(data.misfits[i]) ? kInfinity : y[i];
  std::ranges::sort(y);
  double step = kInfinity;
  for (std::size_t i = 1; i < y.size(); ++i) {
    if (y[i] - y[i - 1] > 64 * kRoundoff * std::abs(y[i])) step = std::min(step, y[i] - y[i - 1]);
  }
  return step < kInfinity ? step : 0;
}

// The members are the rows with a share of one.
class ForwardSearch {
 public:
  ForwardSearch(ReweightedRows& data, const SolveRows& solve, std::size_t terms, double rounding)
      : data_(data), solve_(solve), terms_(static_cast<double>(terms)), rounding_(rounding) {}

  Inliers from_best_half() {
    is_remote_ = remote_rows(data_.rows);
    found_.solution = fit_best_half(data_, solve_, is_remote_, static_cast<std::size_t>(terms_));
    measure_leverages();
    const auto is_doubtful = [&](std::size_t i) {
      return data_.shares[i] > 0 && leverages_[i] > kSelfSupporting;
    };
    double left = -terms_;
    for (std::size_t i = 0; i < leverages_.size(); ++i)
      left += is_doubtful(i) ? 0 : data_.shares[i];
    for (std::size_t i = 0; left >= 3 && i < leverages_.size(); ++i) {
      if (is_doubtful(i)) data_.shares[i] = 0;
    }
    return grow();
  }

  Inliers from(const Inliers& of_sample) {
    data_.measure(of_sample.solution);
    const double limit = std::max(3 * of_sample.deviation, rounding_);
    for (std::size_t i = 0; i < data_.shares.size(); ++i)
      data_.shares[i] = std::abs(data_.misfits[i]) <= limit ? 1 : 0;
    found_.are_tied = of_sample.are_tied;
    return grow();
  }

 private:
  Inliers grow() {
    do {
      found_.solution = fit_members(data_, solve_);
      data_.measure(found_.solution);
      outside_.clear();
      members_ = std::reduce(data_.shares.begin(), data_.shares.end());
      for (std::size_t i = 0; i < data_.shares.size(); ++i) {
        if (data_.shares[i] == 0 && !std::isnan(data_.misfits[i])) outside_.push_back(i);
      }
      found_.noise = found_.deviation =
          deviation([&](std::size_t i) { return data_.shares[i] > 0; });
    } while (!outside_.empty() &&
             (admit_by_test() || (found_.deviation <= rounding_ && admit_rounded())));
    return std::move(found_);
  }

  template <class Counts>
  [[nodiscard]] double deviation(const Counts& counts) const {
    double largest = 0;
    for (std::size_t i = 0; i < data_.misfits.size(); ++i)
      largest = max(largest, counts(i) ? std::abs(data_.misfits[i]) : 0);
    const double scale = largest > 0 ? power_of_two(-exponent_above(largest)) : 1;
    double squares = 0;
    double dof = -terms_;
    for (std::size_t i = 0; i < data_.misfits.size(); ++i) {
      if (!counts(i)) continue;
      squares += (data_.misfits[i] * scale) * (data_.misfits[i] * scale);
      ++dof;
    }
    return std::sqrt(squares / std::max(dof, 1.0)) / scale;
  }

  void measure_leverages() {
    leverages_.resize(data_.rows.size());
    leverages(found_.solution, data_.rows, leverages_, data_.runner);
    const double unit = power_of_two(-found_.solution.w_exponent);
    for (std::size_t i = 0; i < leverages_.size(); ++i) leverages_[i] *= data_.weight(i) * unit;
  }

  // So far out, the curve could pass through any y. One like the others' then points to a wrong x.
  [[nodiscard]] bool has_mistyped_x(std::size_t i) const {
    const Solution& fit = found_.solution;
    bool is_far = false;
    for (std::size_t j = 0; j < fit.box.size(); ++j) {
      double x = 0;
      data_.rows.x[j].read(i, 1, &x);
      const auto [least, greatest] = fit.box[j];
      is_far = is_far || (greatest > least && std::max(least - x, x - greatest) > greatest - least);
    }
    double y = 0;
    data_.rows.y.read(i, 1, &y);
    const double spread = std::sqrt(fit.centered_tss.value.hi / fit.total_weight);
    const double distance = std::abs(times_power_of_two(y, -fit.y_exponent) - fit.y_mean);
    return is_far && found_.deviation * std::sqrt(leverages_[i] / data_.weight(i)) >
                         5 * times_power_of_two(std::max(spread, distance), fit.y_exponent);
  }

  // Rows that the members can hardly predict join last, from the nearest out, since two of them may
  // disagree.
  bool admit_by_test() {
    const double limit =
        std::max(rounding_, found_.deviation *
                                cutoff_for(members_, static_cast<double>(outside_.size()), terms_));
    const auto admit = [&](const auto& passes) {
      bool any = false;
      for (const std::size_t i : outside_) {
        if (!passes(i)) continue;
        data_.shares[i] = 1;
        any = true;
      }
      return any;
    };
    measure_leverages();
    const auto passes = [&](std::size_t i, double most_leverage) {
      return std::abs(data_.misfits[i]) <=
                 limit * std::sqrt(1 + std::min(leverages_[i], most_leverage)) &&
             (leverages_[i] <= 1 || !has_mistyped_x(i));
    };
    if (admit([&](std::size_t i) { return passes(i, 1); })) return true;
    double least = kInfinity;
    for (const std::size_t i : outside_)
      least = passes(i, kInfinity) ? std::min(least, leverages_[i]) : least;
    return admit(
        [&](std::size_t i) { return leverages_[i] <= (1 + 1e-6) * least && passes(i, kInfinity); });
  }

  // Readings that are rounded to near their noise often agree exactly, and those a step away are no
  // outliers. If they are few they may as well be outliers among exact values, so then they leave
  // the curve alone and count only in its uncertainty.
  bool admit_rounded() {
    const double step = step_of_readings(data_);
    const auto is_near = [&](std::size_t i) {
      return std::abs(data_.misfits[i]) <= 1.5 * step * std::sqrt(data_.weight(i));
    };
    const auto near = static_cast<double>(std::ranges::count_if(outside_, is_near));
    if (near > (members_ + near) / 10) {
      for (const std::size_t i : outside_) data_.shares[i] = is_near(i) ? 1 : 0;
      return found_.are_tied = true;
    }
    const double root_weight = times_power_of_two(std::sqrt(found_.solution.mean_weight()),
                                                  found_.solution.w_exponent / 2);
    found_.noise = near > 0 ? deviation(is_near) : step * root_weight / std::sqrt(12.0);
    return false;
  }

  ReweightedRows& data_;
  const SolveRows& solve_;
  double terms_;
  double rounding_;
  Inliers found_;
  double members_ = 0;
  std::vector<std::size_t> outside_;
  std::vector<std::uint8_t> is_remote_;
  std::vector<double> leverages_;
};

}  // namespace

Inliers find_inliers(ReweightedRows& data, const SolveRows& solve, const Solution& plain,
                     double rounding) {
  const std::size_t terms = plain.rows - plain.dof();
  const auto search_sample = [&](std::size_t size) {
    const RowSample sample(data.rows, data.misfits, size);
    ReweightedRows some(sample.rows, data.runner);
    return ForwardSearch(some, solve, terms, rounding).from_best_half();
  };
  // A sample can miss all the rows that decide some term.
  for (std::size_t size = 500 + 10 * terms; size < plain.rows; size *= 16) {
    try {
      return ForwardSearch(data, solve, terms, rounding).from(search_sample(size));
    } catch (const RankError&) {
      data.measure(plain);
    }
  }
  return search_sample(plain.rows);
}

}  // namespace leastwise::detail
