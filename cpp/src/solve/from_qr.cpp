#include "solve/from_qr.hpp"

#include <algorithm>
#include <cmath>

#include "bases/standardized_basis.hpp"
#include "summaries/qr_reducer.hpp"

namespace leastwise::detail {
namespace {

// Past this, centring the given terms is worth two more passes.
constexpr double kMaxUncentredCondition = 1e5;

// The range of each given term, which unlike a built-in one has no low part.
class RangeReducer final : public TileReducer {
 public:
  explicit RangeReducer(std::size_t terms) : ranges(terms) {}

  void add(const Tile& tile) override {
    for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms)) {
      if (term.lo != nullptr) continue;
      ranges[term.index] =
          ranges[term.index].joined(Range::of(kernel().scan(term.hi, tile.design.rows)));
    }
  }

  void merge(const RangeReducer& other) {
    for (std::size_t j = 0; j < ranges.size(); ++j) ranges[j] = ranges[j].joined(other.ranges[j]);
  }

  void serialize(Archive& archive) { archive(std::span(ranges)); }

  std::vector<Range> ranges;
};

std::shared_ptr<const StandardizedBasis> standardize(Rows rows,
                                                     const std::shared_ptr<const Basis>& basis,
                                                     ParallelFor& runner) {
  rows.all_usable = false;  // a matrix is not checked until its factors look wrong
  const RangeReducer found =
      reduce_tiles(rows, runner, *basis, TilePlan::precise(*basis, 0),
                   [&](std::size_t) { return RangeReducer(basis->terms()); });
  return std::make_shared<StandardizedBasis>(basis, found.ranges);
}

Factored factor(const Rows& rows, std::shared_ptr<const Basis> basis, const ColumnStats& stats,
                bool seek_constant, ParallelFor& runner) {
  const Layout layout = basis->layout();
  const bool with_ones = seek_constant && !basis->constant();
  Solution solution(stats, std::move(basis));
  RFactor triangle =
      reduce_tiles(rows, runner, *solution.basis,
                   QrReducer::plan(layout, solution.w_exponent, rows.size()),
                   [&](std::size_t capacity) {
                     return QrReducer(layout, solution.target(nullptr), with_ones, capacity);
                   })
          .triangle;
  return solve_r_factor(std::move(solution), std::move(triangle), with_ones);
}

}  // namespace

Factored solve_r_factor(Solution solution, RFactor triangle, bool with_ones) {
  const std::size_t terms = solution.terms();
  solution.spans_constant = solution.basis->constant().has_value();
  triangle.join_cells();

  const double root_weight = std::sqrt(solution.total_weight);
  if (with_ones && !solution.spans_constant)
    solution.spans_constant =
        std::abs(triangle.extra_column(0).back()) <= kConstantMisfit * root_weight;
  solution.term_rms = triangle.column_norms();
  solution.inverse_r = triangle.inverse(solution.term_rms);
  double condition = 0;
  for (std::size_t j = 0; j < terms; ++j)
    condition += solution.inverse_r.scaled_squares(j, solution.term_rms);
  solution.condition = std::sqrt(condition);
  solution.orthogonality_loss = 64 * kRoundoff * solution.condition;
  for (double& norm : solution.term_rms) norm /= root_weight;

  const std::vector<double> coef =
      solution.inverse_r.times(triangle.extra_column(with_ones ? 1 : 0));
  std::ranges::transform(coef, solution.coef.begin(), to_dd);
  return {std::move(solution), std::move(triangle)};
}

// Most given terms are fine as they come, so they are scaled and centred only on a second attempt.
Factored solve_qr(const Rows& rows, const std::shared_ptr<const Basis>& basis,
                  const ColumnStats& stats, QrOptions options, ParallelFor& runner) {
  if (options.has_given_terms && options.always_standardize)
    return factor(rows, standardize(rows, basis, runner), stats, options.seek_constant, runner);
  Factored first = factor(rows, basis, stats, options.seek_constant, runner);
  if (!options.has_given_terms) return first;
  // Reflectors square their entries without scaling them.
  const bool in_range = std::ranges::all_of(
      first.solution.term_rms, [](double rms) { return rms > 0x1p-200 && rms < 0x1p200; });
  if (in_range && first.solution.condition <= kMaxUncentredCondition) return first;
  const auto standardized = standardize(rows, basis, runner);
  if (in_range && !standardized->centres_any()) return first;
  return factor(rows, standardized, stats, options.seek_constant, runner);
}

}  // namespace leastwise::detail
