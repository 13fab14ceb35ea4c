#include "batch/shared_design.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "bases/design_tiles.hpp"
#include "leastwise/errors.hpp"
#include "solve/multi_rhs.hpp"
#include "solve/row_source.hpp"
#include "summaries/gram_reducer.hpp"

namespace leastwise::detail {
namespace {

constexpr std::size_t kMaxStoredValues = std::size_t{1} << 22U;
// A spline with more terms is quicker with its band than as a dense design.
constexpr std::size_t kMaxDenseSplineTerms = 64;

// Another basis' values on given rows. Its one input is the row number.
class StoredBasis final : public Basis {
 public:
  StoredBasis(std::shared_ptr<const Basis> inner, const Rows& rows, ParallelFor& runner)
      : inner_(std::move(inner)), values_(rows.size(), 2 * inner_->terms()) {
    std::fill_n(values_.column(0), values_.stride() * 2 * inner_->terms(), 0.0);
    for_each_tile(rows, runner, *inner_, 0, [&](std::size_t) {
      return [&](const Tile& tile) {
        for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms)) {
          const DdMatrixView column = values_.dd_at(2 * term.index);
          for (std::size_t i = 0; i < tile.design.rows; ++i) {
            const DoubleDouble value = Tile::value(term, i);
            column.hi[tile.source_row(i)] = value.hi;
            column.lo[tile.source_row(i)] = value.lo;
          }
        }
      };
    });
  }

  [[nodiscard]] Layout layout() const override { return {inner_->terms()}; }
  [[nodiscard]] std::optional<Constant> constant() const override { return inner_->constant(); }
  [[nodiscard]] bool is_full_polynomial() const override { return inner_->is_full_polynomial(); }
  [[nodiscard]] bool is_exact() const override { return inner_->is_exact(); }
  [[nodiscard]] std::size_t user_position(std::size_t term) const override {
    return inner_->user_position(term);
  }

  void fill(const Points& points, DdMatrixView /*scratch*/,
            std::span<DesignColumn> out) const override {
    const auto first = static_cast<std::size_t>(points.columns[0][0]);
    for (std::size_t j = 0; j < out.size(); ++j) {
      out[j] = {values_.column(2 * j) + first, values_.column(2 * j + 1) + first, 1, 0, 0};
    }
  }

  void to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
               Centres centres) const override {
    inner_->to_user(coef, bounds, centres);
  }

  void describe(std::span<const double> rms, std::span<UserTerm> out) const override {
    inner_->describe(rms, out);
  }

 private:
  std::shared_ptr<const Basis> inner_;
  AlignedBuffer values_;
};

}  // namespace

SharedDesign::SharedDesign(const Series& whole, const FitSpec& spec, ParallelFor& runner)
    : whole_(whole), inputs_(whole.x), spec_(spec) {
  const View* const weights = whole.weights();
  const bool is_shared = std::ranges::all_of(whole.x, &View::is_shared) &&
                         (weights == nullptr || weights->is_shared());
  if (!is_shared || whole.y.quantity() != Quantity::kNumber) return;
  spec_.units.y = {};
  Rows rows = rows_with(zeros(whole.y.size()));
  try {
    RowSource source(rows, spec.model, runner);
    Solution solution = solve(source, Method::kQr, Purpose::kScores).solution;
    if (solution.rows < rows.size() || solution.x_is_rounded) return;
    factored_ = std::move(solution);
  } catch (const InputError&) {
    return;  // each series will say why
  }
  const std::size_t terms = factored_->terms();
  if ((factored_->basis->layout().band > 0 && terms > kMaxDenseSplineTerms) ||
      rows.size() * terms > kMaxStoredValues)
    return;
  stored_ = std::make_shared<StoredBasis>(factored_->basis, rows, runner);
  row_numbers_.resize(rows.size());
  std::iota(row_numbers_.begin(), row_numbers_.end(), 0.0);
  numbers_ = row_numbers_;
}

Rows SharedDesign::rows_with(const View& y) const {
  return spec_.adapt(Rows::of(inputs_, y, whole_.options));
}

void SharedDesign::use_stored(Rows& rows) const {
  rows.all_usable = true;
  if (stored_) rows.x = {&numbers_, 1};
}

std::vector<std::size_t> SharedDesign::fit_by_sums(const std::vector<std::size_t>& indices,
                                                   FitsState& state, ParallelFor& runner) const {
  if (!factored_) return indices;
  Solution design = *factored_;
  if (stored_) design.basis = stored_;
  if (!solves_together(indices.size(), design)) return indices;
  Rows rows = rows_with(zeros(whole_.y.size()));
  use_stored(rows);
  const MultiRhsSolver solver(
      design,
      GramReducer::of(rows, *design.basis, {nullptr, 1, 0}, design.w_exponent, true, runner)
          .cells[0],
      rows, runner);
  design = solver.design();
  design.basis = factored_->basis;
  state.share(spec_, design);
  std::vector<std::size_t> left =
      solver.solve([&](std::size_t k) { return whole_.y.series(indices[k]); }, indices.size(),
                   [&](std::size_t k, const Solution& solution, std::span<const double> coef) {
                     state.record(indices[k], solution, coef);
                   });
  for (std::size_t& k : left) k = indices[k];
  return left;
}

std::optional<Fit> SharedDesign::fit(const View& y) const {
  if (!factored_ || origin_for(y) != 0) return std::nullopt;
  ParallelFor runner(whole_.options.execution);
  Rows rows = rows_with(y);
  Solution solution = *factored_;
  try {
    const PowerSums stats = PowerSums::of(rows, 0, runner);
    if (stats.rows() < rows.size()) return std::nullopt;
    rows.all_usable = true;
    solution.restart(accurate_stats(rows, stats, runner));
  } catch (const InputError&) {
    return std::nullopt;
  }
  use_stored(rows);
  if (stored_) solution.basis = stored_;
  UserCoefficients coefficients = refine(RowResiduals(rows, runner), solution);
  if (solution.zeroed_terms > 0) return std::nullopt;  // an ordinary fit can justify that
  solution.basis = factored_->basis;
  return Fit(std::make_shared<const FitState>(
      FitSpec(spec_), conclude(spec_.model, std::move(solution), std::move(coefficients))));
}

}  // namespace leastwise::detail
