#include "predict/loo_refit.hpp"

#include "leastwise/errors.hpp"
#include "predict/leverage.hpp"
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
    Rows others = rows.restricted_to(Subset::only(row).complement());
    refit = solve(others, model, Method::kAuto, Purpose::kScores, runner).solution;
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

}  // namespace leastwise::detail
