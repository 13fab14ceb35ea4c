#include "predict/loo_refit.hpp"

#include <algorithm>
#include <array>

#include "leastwise/errors.hpp"
#include "predict/leverage.hpp"
#include "solve/row_source.hpp"
#include "solve/solve.hpp"

namespace leastwise::detail {
namespace {

// Of the one row that it is shown.
class Prediction final : public TileReducer {
 public:
  explicit Prediction(const Solution& solution) : solution_(solution) {}

  void add(const Tile& tile) override {
    double residual[kRowPadding] = {};
    kernel().residuals(tile.design, solution_.coef.data(), solution_.target(tile.y),
                       {residual, nullptr, 0});
    error = residual[0];
    leverage = tile.weight(0) * OrthonormalValues(solution_, 1).leverages(tile)[0];
  }

  void merge(const Prediction& other) {
    error += other.error;
    leverage += other.leverage;
  }

  void serialize(Archive& archive) { archive(error, leverage); }

  double error = 0;
  double leverage = 0;

 private:
  const Solution& solution_;
};

}  // namespace

std::optional<Refit> refit_without(const Rows& rows, std::size_t row, const Model& model,
                                   const ColumnStats& whole, ParallelFor& runner) {
  if (whole.rows <= model.terms(rows.x.size())) return std::nullopt;
  runner.check_cancelled();
  Solution refit;
  try {
    RowSource others(rows.restricted_to(Subset::only(row).complement()), model, runner);
    refit = solve(others, Method::kAuto, Purpose::kScores).solution;
  } catch (const RankError&) {
    return std::nullopt;
  }
  const Prediction found = reduce_tiles(rows.restricted_to(Subset::only(row)), runner, *refit.basis,
                                        TilePlan::precise(*refit.basis, refit.w_exponent),
                                        [&](std::size_t) { return Prediction(refit); });
  const int y_exponent = refit.y_exponent - whole.y_exponent;
  return Refit{.error = times_power_of_two(found.error, y_exponent),
               .one_minus_h = 1 / (1 + found.leverage),
               .rss = times_power_of_two(refit.rss.value.hi,
                                         2 * y_exponent + refit.w_exponent - whole.w_exponent)};
}

std::vector<std::size_t> rows_with_own_indicator(const Rows& rows, const Solution& solution,
                                                 ParallelFor& runner) {
  // The first two values that a term takes.
  struct Values {
    std::array<DoubleDouble, 2> value{};
    std::array<std::size_t, 2> count{};
    std::array<std::size_t, 2> row{};
    bool has_more = false;
  };
  if (solution.basis->layout().cells > 1) return {};
  std::vector<Values> terms(solution.terms());
  const Execution one_thread{.threads = 1, .poll = [&] { runner.check_cancelled(); }};
  ParallelFor in_order(one_thread);
  for_each_tile(rows, in_order, *solution.basis, 0, [&](std::size_t) {
    return [&](const Tile& tile) {
      for (const DesignColumn& term : std::span(tile.design.columns, tile.design.terms)) {
        Values& seen = terms[term.index];
        for (std::size_t i = 0; i < tile.design.rows && !seen.has_more; ++i) {
          const DoubleDouble value = Tile::value(term, i);
          const auto fits = [&](std::size_t k) {
            return seen.count[k] == 0 ||
                   (seen.value[k].hi == value.hi && seen.value[k].lo == value.lo);
          };
          const std::size_t k = fits(0) ? 0 : 1;
          seen.has_more = !fits(k);
          seen.value[k] = value;
          seen.row[k] = tile.source_row(i);
          ++seen.count[k];
        }
      }
    };
  });
  std::vector<std::size_t> found;
  for (const Values& seen : terms) {
    for (std::size_t k = 0; k < 2 && !seen.has_more; ++k) {
      if (seen.count[k] == 1 && (solution.spans_constant || seen.value[1 - k].hi == 0))
        found.push_back(seen.row[k]);
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace leastwise::detail
