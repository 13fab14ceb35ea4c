#include "bases/linear_basis.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace leastwise::detail {

LinearBasis::LinearBasis(std::vector<std::shared_ptr<const NewtonBasis>> axes, bool is_whole_model)
    : axes_(std::move(axes)),
      first_(axes_[0]->is_full_polynomial() ? 1 : 0),
      gives_inputs_(is_whole_model),
      described_(first_ + axes_.size(), UserTerm{.exponent = 0, .least = 1, .greatest = 1}),
      lines_(axes_.size()) {
  for (std::size_t input = 0; input < axes_.size(); ++input) {
    described_[first_ + input] = axes_[input]->user_term(1);
    const NewtonForm form = axes_[input]->form();
    const auto [scale, offset] =
        lines_[input] = {form.x_scale * form.scales[0], form.nodes[0] * form.scales[0]};
    gives_inputs_ = gives_inputs_ && offset == 0 && std::isnormal(scale);
    is_users_ = is_users_ && offset == 0 && form.scales[0] == 1 && axes_[input]->axis() == Axis{};
  }
}

void LinearBasis::fill(const Points& points, DdMatrixView scratch,
                       std::span<DesignColumn> out) const {
  if (gives_inputs_) {
    out[0] = ones_like(points.columns[0]);
    for (std::size_t input = 0; input < axes_.size(); ++input)
      out[first_ + input] = {points.columns[input], nullptr, line(input).scale, 0, 0};
    return;
  }
  // Each input's term lands on the constant that the one after it wrote.
  for (std::size_t input = axes_.size(); input-- > 0;) {
    kernel().newton_columns(axes_[input]->form(), points.columns[input], points.rows,
                            columns_from(scratch, input));
  }
  point_at(scratch, 1 - first_, out);
}

void LinearBasis::to_user(std::span<DoubleDouble> coef, std::span<double> bounds,
                          Centres centres) const {
  if (is_users_ && centres.empty()) return;
  std::array<DoubleDouble, 2> line_coef{first_ == 1 ? coef[0] : DoubleDouble{}};
  std::array<double, 2> line_bounds{first_ == 1 ? bounds[0] : 0};
  for (std::size_t input = 0; input < axes_.size(); ++input) {
    line_coef[1] = coef[first_ + input];
    line_bounds[1] = bounds[first_ + input];
    if (line_coef[1].hi == 0 && line_bounds[1] == 0) continue;
    axes_[input]->expand(0, line_coef, line_bounds, centres.empty() ? 0 : centres[input]);
    coef[first_ + input] = line_coef[1];
    bounds[first_ + input] = line_bounds[1];
  }
  if (first_ == 0) return;
  coef[0] = line_coef[0];
  bounds[0] = line_bounds[0];
}

void LinearBasis::describe(std::span<const double> /*rms*/, std::span<UserTerm> out) const {
  std::ranges::copy(described_, out.begin());
}

// An input far from zero is rounded coarsely beside its spread.
void LinearBasis::rank_scales(std::span<const double> rms, std::span<RankScale> out) const {
  Basis::rank_scales(rms, out);
  for (std::size_t input = 0; input < axes_.size(); ++input) {
    if (rms[first_ + input] > 0) out[first_ + input].noise += std::abs(lines_[input].offset);
  }
}

}  // namespace leastwise::detail
