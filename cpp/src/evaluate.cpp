#include "evaluate.hpp"

#include <algorithm>
#include <limits>

#include "bases/newton_basis.hpp"
#include "leastwise/errors.hpp"
#include "leastwise/polyval.hpp"
#include "text.hpp"
#include "tiles.hpp"

namespace leastwise {
namespace detail {
namespace {

void check_length(const View& x, std::span<double> out) {
  if (x.size() == out.size()) return;
  throw InputError(text("lengths differ: x has ", count_of(x.size(), "value"),
                        " and the output has ", out.size()));
}

// A polynomial in one variable needs no design matrix.
void evaluate_by_horner(const NewtonBasis& basis, std::span<const Pair> coef, double y_scale,
                        const View& x, std::span<double> out, const Execution& execution) {
  constexpr std::size_t kBlockRows = 2048;
  const std::vector<Pair> all = basis.with_constant(coef);
  const double* const direct = x.contiguous();
  TaskRunner runner(execution);
  const auto evaluate_part = [&](std::size_t, std::size_t first, std::size_t end) {
    for (std::size_t row = first; row < end; row += kBlockRows) {
      if (row > first) runner.checkpoint();
      const std::size_t count = std::min(kBlockRows, end - row);
      double converted[kBlockRows];
      if (direct == nullptr) x.read(row, count, converted);
      kernel().newton_evaluate(basis.form(), all.data(), y_scale,
                               direct == nullptr ? converted : direct + row, count, &out[row]);
    }
  };
  const double cost = 0.5 + 0.15 * static_cast<double>(coef.size());
  runner.run(Partition::of(out.size(), kBlockRows, cost), std::ref(evaluate_part));
}

class ValueWriter final : public TileReducer {
 public:
  ValueWriter(const Solution& solution, std::span<double> out, std::size_t capacity)
      : solution_(solution), out_(out), residuals_(capacity, 1) {}

  // The values are minus the residuals of a y that is zero. That adds any offset back.
  void add(const Tile& tile) override {
    double* const negated = residuals_.column(0);
    kernel().residuals(tile.design, solution_.coef.data(), solution_.target(nullptr),
                       {negated, nullptr, 0});
    const double scale = power_of_two(solution_.y_exponent);
    for (std::size_t i = 0; i < tile.design.rows; ++i)
      out_[tile.source_row(i)] = 0 - negated[i] * scale;
  }

  void merge(const ValueWriter& /*other*/) {}

 private:
  const Solution& solution_;
  std::span<double> out_;
  Scratch residuals_;
};

}  // namespace

void evaluate(const Solution& solution, const Inputs& x, std::span<double> out,
              const Execution& execution) {
  for (const View& column : x.columns()) check_length(column, out);
  const Basis& basis = *solution.basis;
  if (const auto* const newton = dynamic_cast<const NewtonBasis*>(&basis);
      newton != nullptr && x.columns().size() == 1) {
    evaluate_by_horner(*newton, solution.coef, power_of_two(solution.y_exponent), x.columns()[0],
                       out, execution);
    return;
  }
  if (out.empty()) return;
  std::ranges::fill(out, std::numeric_limits<double>::quiet_NaN());
  const Rows rows{.x = x.columns(), .y = x.columns()[0], .nan_policy = NanPolicy::kOmit};
  TilePlan plan = TilePlan::precise(basis, 0);
  plan.track_rows = true;
  TaskRunner runner(execution);
  reduce_tiles(rows, runner, basis, plan,
               [&](std::size_t capacity) { return ValueWriter(solution, out, capacity); });
}

}  // namespace detail

void polyval(std::span<const double> coef, const View& x, std::span<double> out,
             const Execution& execution) {
  detail::check_length(x, out);
  std::vector<detail::Pair> pairs(std::max<std::size_t>(coef.size(), 1));
  std::ranges::transform(coef, pairs.begin(), detail::pair);
  detail::evaluate_by_horner(detail::NewtonBasis(pairs.size() - 1, true, 0, {}), pairs, 1, x, out,
                             execution);
}

}  // namespace leastwise
