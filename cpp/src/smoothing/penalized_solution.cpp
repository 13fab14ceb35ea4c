#include "smoothing/penalized_solution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/aligned_buffer.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

// The triangle with the same covariance as a factor that has a row for each term. Taking the terms
// in reverse turns the upper triangle of QR into the lower one that is needed.
InverseR as_triangle(std::span<const DoubleDouble> root, std::size_t terms) {
  constexpr std::size_t kRowsAtOnce = 128;
  const std::size_t width = root.size() / terms;
  const AlignedBuffer block(kHeadroom + kRowsAtOnce, terms);
  std::vector<double> upper(terms * terms);
  for (std::size_t first = 0; first < width; first += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, width - first);
    for (std::size_t j = 0; j < terms; ++j) {
      std::ranges::transform(root.subspan(j * width + first, count),
                             block.column(terms - 1 - j) + kHeadroom, rounded);
    }
    kernel().householder_update(upper.data(), terms, 0, block.column(0) + kHeadroom, count,
                                block.stride());
  }
  InverseR triangle(terms, false);
  for (std::size_t j = 0; j < terms; ++j) {
    for (std::size_t i = 0; i <= j; ++i)
      triangle.storage().hi[j * terms + i] = upper[(terms - 1 - i) * terms + terms - 1 - j];
  }
  return triangle;
}

// The weighted sum of each term, and of y. They are zero if the terms span no constant.
std::vector<DoubleDouble> column_sums(const Gram& gram, const Basis& basis) {
  std::vector<DoubleDouble> sums(gram.size());
  const Constant one = basis.constant().value_or(Constant{0, 0, {}});
  for (std::size_t j = 0; j < sums.size(); ++j) {
    for (std::size_t k = 0; k < one.count; ++k) sums[j] = sums[j] + gram.at(one.first + k, j);
  }
  return sums;
}

// The constant as a fit would give it. Where a smooth has given it up, that is not the basis' own.
std::vector<DoubleDouble> fit_of_constant(PenalizedSystem& system, std::vector<DoubleDouble> sums) {
  for (const std::vector<Triplet>& change : system.penalties().changes) {
    const std::vector<DoubleDouble> before =
        std::exchange(sums, std::vector<DoubleDouble>(sums.size()));
    for (const auto& [to, from, share] : change) sums[to] = sums[to] + before[from] * share;
  }
  std::vector<DoubleDouble> coef;
  for (const std::size_t j : system.unknowns()) coef.push_back(sums[j]);
  system.matrix().solve(coef);
  return system.on_terms(coef);
}

Smoothing describe_smooths(const PenalizedSystem& system, std::span<const double> strengths,
                           const Trial& trial) {
  const Penalties& penalties = system.penalties();
  Smoothing found;
  found.edf.resize(penalties.blocks.size());
  for (const std::size_t j : system.unknowns()) {
    if (penalties.block_of[j] < found.edf.size()) ++found.edf[penalties.block_of[j]];
  }
  for (std::size_t k = 0; k < strengths.size(); ++k) {
    found.lam.push_back(penalties.all[k].lam.value_or(strengths[k] * penalties.all[k].unit));
    found.edf[penalties.all[k].block] -= trial.traces[k];
  }
  return found;
}

// As in kernels/ldlt.hpp. The strengths' own rounding also moves the curve a little.
void bound_errors(PenalizedSystem& system, std::span<const double> strengths, const Trial& trial,
                  Solution& solution) {
  const Gram& gram = system.gram();
  std::vector<double> norms;
  for (const std::size_t j : system.unknowns()) norms.push_back(gram.norms[j]);
  DoubleDouble rss = trial.deviance;
  for (std::size_t k = 0; k < strengths.size(); ++k) {
    for (const auto& [i, j, value] : system.penalties().all[k].entries) {
      if (i == j) norms[i] = std::hypot(norms[i], std::sqrt(value.hi * strengths[k]));
    }
    rss = rss - trial.values[k];
  }
  double amplification = 0;
  double fitted = gram.norms.back();
  for (std::size_t k = 0; k < norms.size(); ++k) {
    amplification += norms[k] * std::sqrt(std::abs(system.matrix().at(k, k).hi));
    fitted += norms[k] * std::abs(trial.coef[k].hi);
  }
  const double error = gram.error + 16 * kDdRoundoff * static_cast<double>(norms.size());
  const double penalty = std::max(rounded(trial.deviance - rss), 0.0);
  const double summed =
      error * amplification * amplification < 0.25 ? 2 * error * amplification * fitted : kInfinity;
  solution.curve_error = summed + kRoundoff * std::sqrt(penalty);
  solution.rss = {rss.hi > 0 ? rss : DoubleDouble{},
                  2 * error * fitted * fitted + 2 * summed * std::sqrt(penalty)};
  solution.output_rounding = kRoundoff * std::sqrt(solution.y_squares.hi);
}

}  // namespace

Solution penalized_solution(PenalizedSystem& system, std::span<const double> strengths,
                            Solution unsolved, const Gram& gram,
                            std::span<const std::string> names) {
  Solution solution = std::move(unsolved);
  const Basis& basis = *solution.basis;
  const std::size_t terms = solution.terms();
  if (const std::optional<std::size_t> term = system.factor(strengths)) {
    const Expansion& expansion = system.penalties().expansion;
    throw RankError(
        text("the data leave the term ",
             expansion.names(input_names(names, solution.box.size()))[basis.user_position(*term)],
             " undecided, and lam is too small to decide it; raise lam, or use fewer knots"),
        0);
  }
  const std::size_t size = system.unknowns().size();
  solution.inverse_r = as_triangle(system.on_terms(system.matrix().inverse_root(), size), terms);
  if (basis.layout().cells > 1) solution.inverse_r = solution.inverse_r.as_banded();
  const std::vector<DoubleDouble> sums = column_sums(gram, basis);
  const std::optional<Constant> one = basis.constant();
  std::vector<DoubleDouble> moved;
  if (one && system.place_of(one->first + one->count - 1) == size && size < terms)
    moved = fit_of_constant(system, sums);

  const Trial trial = system.finish(strengths);
  solution.coef = system.on_terms(trial.coef);
  if (!moved.empty())
    kernel().add_multiple_dds(moved.data(), to_dd(std::exchange(solution.y_offset, 0)), terms,
                              solution.coef.data());
  Smoothing smoothing = describe_smooths(system, strengths, trial);
  solution.term_rms.resize(terms);
  for (std::size_t j = 0; j < terms; ++j) {
    solution.term_rms[j] = std::sqrt(std::abs(gram.at(j, j).hi) / solution.total_weight);
    smoothing.means.push_back(sums[j].hi / solution.total_weight);
  }
  solution.smoothing = std::make_shared<const Smoothing>(std::move(smoothing));
  solution.method = Method::kSums;
  solution.spans_constant = one.has_value();
  solution.spared_dof = std::max(solution.spared_dof + static_cast<double>(terms - size) +
                                     std::reduce(trial.traces.begin(), trial.traces.end()),
                                 static_cast<double>(terms) - static_cast<double>(solution.rows));
  bound_errors(system, strengths, trial, solution);
  return solution;
}

}  // namespace leastwise::detail
