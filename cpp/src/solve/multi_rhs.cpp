#include "solve/multi_rhs.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "solve/coefficients.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kGroupSeries = 256;
// With more rows than this, threads share the rows of a group, and with fewer they share the
// groups.
constexpr std::size_t kLongSides = 2048;

}  // namespace

// One column for each term, with one entry for each series.
class SeriesColumns {
 public:
  SeriesColumns(std::size_t series, std::size_t terms)
      : series_(series), space_(series, 2 * terms) {}

  [[nodiscard]] DdMatrixView operator[](std::size_t j) const { return space_.dd_at(2 * j); }
  [[nodiscard]] DoubleDouble at(std::size_t j, std::size_t k) const {
    return {(*this)[j].hi[k], (*this)[j].lo[k]};
  }

  [[nodiscard]] std::vector<DesignColumn> terms(std::size_t count, bool low_parts) const {
    std::vector<DesignColumn> all(count);
    for (std::size_t j = 0; j < count; ++j)
      all[j] = {(*this)[j].hi, low_parts ? (*this)[j].lo : nullptr, 1, 0, j};
    return all;
  }

  // Sets these to −triangle·columns, in float64.
  void set_product(std::span<const DoubleDouble> triangle, bool is_lower,
                   std::span<const DesignColumn> columns) const {
    const std::vector<double> zeros(series_);
    for (std::size_t j = 0, size = columns.size(); j < size; ++j) {
      const std::span<const DesignColumn> used =
          is_lower ? columns.first(j + 1) : columns.subspan(j);
      kernel().residuals_f64({series_, used.size(), used.data()}, &triangle[j * size],
                             {zeros.data(), 1, 0}, (*this)[j]);
    }
  }

 private:
  std::size_t series_;
  AlignedBuffer space_;
};

struct MultiRhsSolver::Group {
  Group(AtyReducer&& of, std::size_t series, std::size_t terms)
      : sums(std::move(of)),
        count(series),
        rough(series, terms),
        gradient(series, terms),
        effects(series, terms),
        coef(series, terms),
        user(series, terms) {}

  AtyReducer sums;
  std::size_t count;
  SeriesColumns rough;
  SeriesColumns gradient;
  SeriesColumns effects;
  SeriesColumns coef;
  SeriesColumns user;  // negated
};

MultiRhsSolver::MultiRhsSolver(const Solution& design, const Gram& gram, const Rows& rows,
                               ParallelFor& runner)
    : design_(design),
      rows_(rows),
      runner_(runner),
      terms_(design.terms()),
      inverse_(terms_ * terms_),
      transposed_inverse_(terms_ * terms_),
      described_(terms_),
      sensitivities_(sensitivities(design, terms_)) {
  design_.y_exponent = 0;
  design_.restart(ColumnStats(design_));
  design_.y_offset = 0;
  design.basis->describe(design.term_rms, described_);
  total_weight_ = rows.weights == nullptr ? to_dd(design.total_weight) : gram.at(terms_, terms_);
  bool is_identity = true;
  to_user_.resize(terms_ * terms_);
  for_each_term_as_users(*design.basis, [&](std::size_t j, auto unit, auto /*sizes*/) {
    for (std::size_t i = 0; i < terms_; ++i) {
      inverse_[i * terms_ + j] = transposed_inverse_[j * terms_ + i] = design.inverse_r.at(j, i);
      gram_.push_back(gram.at(j, i));
      to_user_[i * terms_ + j] = unit[i];
      is_identity = is_identity && unit[i].hi == (i == j ? 1 : 0) && unit[i].lo == 0;
    }
    gram_.push_back(to_dd(-1));
    gram_error_ =
        std::max(gram_error_, gram.error * gram.norms[j] * (gram.norms[j] / gram.at(j, j).hi));
  });
  gram_error_ += 16 * kDdRoundoff * static_cast<double>(terms_);
  if (is_identity) to_user_.clear();
}

void MultiRhsSolver::solve(Group& group, const Group* before) const {
  const std::size_t count = group.count;
  std::vector<DesignColumn> products(terms_);
  for (std::size_t j = 0; j < terms_; ++j)
    products[j] = {group.sums.products(j).hi, group.sums.products(j).lo, 1, 0, j};
  const auto apply_inverse = [&](std::span<const DesignColumn> from, const SeriesColumns& to) {
    group.effects.set_product(transposed_inverse_, true, from);
    to.set_product(inverse_, false, group.effects.terms(terms_, false));
  };
  apply_inverse(products, group.rough);
  std::vector<DesignColumn> terms = group.rough.terms(terms_, false);
  terms.emplace_back();
  for (std::size_t j = 0; j < terms_; ++j) {
    terms.back() = {products[j].hi, products[j].lo, 1, 0, terms_};
    kernel().residuals({count, terms_ + 1, terms.data()}, &gram_[j * (terms_ + 1)], {},
                       group.gradient[j]);
  }
  apply_inverse(group.gradient.terms(terms_, false), group.coef);
  for (std::size_t j = 0; j < terms_; ++j) {
    const DdMatrixView coef = group.coef[j];
    const double* const rough = group.rough[j].hi;
    for (std::size_t k = 0; k < count; ++k) {
      DoubleDouble sum = two_sum(rough[k], coef.hi[k]);
      if (before != nullptr) sum = normalized(sloppy_add(sum, before->coef.at(j, k)));
      coef.hi[k] = sum.hi;
      coef.lo[k] = sum.lo;
    }
  }
  terms = group.coef.terms(terms_, true);
  for (std::size_t j = 0; j < terms_ && !to_user_.empty(); ++j)
    kernel().residuals({count, terms_, terms.data()}, &to_user_[j * terms_], {}, group.user[j]);
}

MultiRhsSolver::Figures MultiRhsSolver::figures(const Group& group, std::size_t k) const {
  const DoubleDouble squares = group.sums.squares(k);
  DoubleDouble rss = squares;
  double step = 0;
  double sizes = 0;
  for (std::size_t j = 0; j < terms_; ++j) {
    const DoubleDouble product = sloppy_add(group.sums.at(j, k), to_dd(group.gradient[j].hi[k]));
    rss = sloppy_add(rss, product * -group.rough[j].hi[k]);
    step += group.effects[j].hi[k] * group.effects[j].hi[k];
    sizes += std::abs(group.rough[j].hi[k]) * design_.term_rms[j];
  }
  rss = normalized(sloppy_add(rss, to_dd(-step)));
  step = std::sqrt(step);
  const double noise =
      group.sums.error(k) + gram_error_ * (sizes *= std::sqrt(design_.total_weight));
  const double remainder =
      2 * (design_.orthogonality_loss + 4 * kRoundoff * design_.condition) * step;
  return {{design_.dof() > 0 ? rss : DoubleDouble{},
           remainder * step + 2 * noise * (sizes + std::sqrt(squares.hi))},
          remainder + std::sqrt(static_cast<double>(terms_)) * design_.condition * noise,
          noise};
}

bool MultiRhsSolver::accept(const Group& group, const Group* rest, std::size_t k,
                            Solution& solution, std::span<double> user) const {
  const DoubleDouble squares = solution.y_squares = group.sums.squares(k);
  if (!(squares.hi > 0x1p-600 && squares.hi < 0x1p600) && !group.sums.is_zero(k)) return false;
  const Group& last = rest == nullptr ? group : *rest;
  for (std::size_t j = 0; j < terms_; ++j) solution.coef[j] = last.coef.at(j, k);
  const Figures first = figures(group, k);
  const double norm = std::sqrt(squares.hi);
  const DoubleDouble total = group.sums.total(k);
  solution.centered_tss = {squares - total * (total / total_weight_), 4 * first.noise * norm};
  solution.output_rounding = kRoundoff * norm;
  solution.rss = first.rss;
  solution.curve_error = first.curve_error;
  solution.floor = 0;
  if (!solution.centered_tss.is_accurate()) return false;
  if (rest != nullptr) {
    const Figures second = figures(*rest, k);
    const double residual_norm = std::sqrt(rest->sums.squares(k).hi);
    solution.floor = solution.residual_noise(residual_norm);
    const double noise = solution.floor + kRoundoff * residual_norm;
    solution.curve_error = second.curve_error + noise;
    solution.rss = {second.rss.value, second.rss.error + 2 * noise * (residual_norm + noise)};
    solution.output_rounding = std::min(solution.output_rounding, 2 * residual_norm + noise);
  }
  solution.fits_exactly = solution.acceptance().is_exact();
  if (solution.fits_exactly) solution.rss.value = {};
  return solution.acceptance().accepts_curve() && write_coefficients(last, k, solution, user);
}

bool MultiRhsSolver::write_coefficients(const Group& group, std::size_t k, const Solution& solution,
                                        std::span<double> user) const {
  const Acceptance<double> rule = solution.acceptance();
  const double y_rms = std::sqrt(solution.y_squares.hi / solution.total_weight);
  for (std::size_t j = 0; j < terms_; ++j) {
    double value = to_user_.empty() ? solution.coef[j].hi : -group.user[j].hi[k];
    const double error = sensitivities_[j] * solution.curve_error;
    if (!rule.accepts_coefficient(value, error, y_rms / described_[j].greatest)) return false;
    if (std::abs(value) <= error && (solution.fits_exactly || error == 0)) value = 0;
    const double in_units = times_power_of_two(value, described_[j].exponent);
    if (!std::isnormal(in_units) && value != 0) return false;
    user[solution.basis->user_position(j)] = in_units;
  }
  return true;
}

std::vector<std::size_t> MultiRhsSolver::solve(const SeriesAt& series, std::size_t count,
                                               const Visit& visit) const {
  std::vector<std::size_t> unsettled;
  std::mutex mutex;
  const bool shares_rows = rows_.size() > kLongSides || !design_.basis->functions().empty();
  const auto solve_part = [&](std::size_t, std::size_t first, std::size_t end) {
    const Execution alone;
    ParallelFor own(alone);
    Solution solution = design_;
    std::vector<double> user(terms_);
    for (; first < end; first += kGroupSeries) {
      runner_.check_cancelled();
      const std::size_t size = std::min(kGroupSeries, end - first);
      const auto fit = [&](const Group* before) {
        const std::vector<DesignColumn> coef =
            before == nullptr ? std::vector<DesignColumn>() : before->coef.terms(terms_, true);
        Group group(
            AtyReducer::of(design_, rows_, series, first, size, coef, shares_rows ? runner_ : own),
            size, terms_);
        solve(group, before);
        return group;
      };
      const Group group = fit(nullptr);
      const auto is_accepted = [&](std::size_t k, const Group* rest) {
        if (!accept(group, rest, k, solution, user)) return false;
        visit(first + k, solution, user);
        return true;
      };
      const bool may_be_rounded = may_need_origin(series(first));
      std::vector<std::size_t> left;
      std::vector<std::size_t> near_exact;
      for (std::size_t k = 0; k < size; ++k) {
        const double squares = group.sums.squares(k).hi;
        if (may_be_rounded && (rows_.weights != nullptr || !(squares < 0x1p104))) {
          left.push_back(k);
        } else if (!is_accepted(k, nullptr)) {
          (figures(group, k).rss.value.hi < 0x1p-20 * squares ? near_exact : left).push_back(k);
        }
      }
      if (16 * near_exact.size() > size) {
        const Group rest = fit(&group);
        std::erase_if(near_exact, [&](std::size_t k) { return is_accepted(k, &rest); });
      }
      left.insert(left.end(), near_exact.begin(), near_exact.end());
      const std::scoped_lock lock(mutex);
      for (const std::size_t k : left) unsettled.push_back(first + k);
    }
  };
  const double cost =
      static_cast<double>(rows_.size() + 2 * terms_) * (1 + 0.1 * static_cast<double>(terms_));
  runner_.run(Partition::of(count, kRowPadding, cost, shares_rows ? SIZE_MAX : 2 * kRowPadding),
              std::ref(solve_part));
  std::ranges::sort(unsettled);
  return unsettled;
}

}  // namespace leastwise::detail
