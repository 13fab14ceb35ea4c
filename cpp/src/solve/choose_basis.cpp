#include "solve/choose_basis.hpp"

#include <utility>

#include "model/terms.hpp"
#include "solve/rank.hpp"
#include "summaries/leja.hpp"

namespace leastwise::detail {

std::shared_ptr<const Basis> choose_basis(const Rows& rows, const Model& model,
                                          const PowerSums& stats, ParallelFor& runner,
                                          bool data_must_decide) {
  const Polynomial* const counted =
      data_must_decide ? as_univariate_polynomial(model, rows.x.size()) : nullptr;
  const auto from_data = [&](const AxisDegrees& wanted) -> Axes {
    if (wanted.greatest() == 0) return {std::make_shared<NewtonBasis>(0, true, 0, stats.x_range())};
    Axes axes;
    for (LejaAxis& axis : leja_axes(rows, wanted, stats.w_exponent(), runner)) {
      if (counted != nullptr && axis.nonzero_terms < terms_of(*counted))
        throw_too_few_values(rows.input_names, *counted, axis.nonzero_terms);
      axes.push_back(std::move(axis.basis));
    }
    return axes;
  };
  return assemble_basis(model, rows.x.size(), *rows.units, stats.x_range(), from_data);
}

AxisSource centred_axes(const Box& box, const Units& units, bool may_skip) {
  return each_axis(box.size(), [&, may_skip](std::size_t input, std::size_t degree,
                                             bool intercept) {
    const Range range = box[input];
    const Axis axis = units.axis(input);
    const bool skips = may_skip && degree == 1 && range.magnitude() < 128 * (range.max - range.min);
    const double centre = intercept && skips ? 0 : centre_of_powers(range, axis, intercept);
    const double max_abs = std::max(range.max - centre, centre - range.min);
    const int exponent = max_abs > 0 ? exponent_above(max_abs) : 0;
    const double scale = power_of_two(-exponent);
    auto basis = std::make_shared<NewtonBasis>(degree, intercept, exponent, range, axis);
    double size = 1;
    for (std::size_t step = 0; step < degree; ++step) {
      size *= max_abs * scale;
      const double doubling = size > 0 && size < 0.5 ? 2 : 1;
      basis->set_step(step, centre * scale, doubling);
      size *= doubling;
    }
    return basis;
  });
}

std::shared_ptr<const Basis> centred_powers(const Rows& rows, const Model& model, const Box& box,
                                            bool may_skip) {
  return assemble_basis(model, rows.x.size(), *rows.units, box[0],
                        centred_axes(box, *rows.units, may_skip));
}

}  // namespace leastwise::detail
