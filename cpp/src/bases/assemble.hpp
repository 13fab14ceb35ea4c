// Puts a model's basis together. Only its polynomials depend on the data.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "bases/newton_basis.hpp"
#include "leastwise/model.hpp"

namespace leastwise::detail {

using Axes = std::vector<std::shared_ptr<const NewtonBasis>>;

// Gives one axis for each input, or a single one if all the degrees are zero.
using AxisSource = std::function<Axes(const AxisDegrees&)>;

// A source that makes each axis by itself.
AxisSource each_axis(std::size_t inputs, std::function<std::shared_ptr<const NewtonBasis>(
                                             std::size_t input, std::size_t degree, bool intercept)>
                                             make);

// A source that loads the axes that `Basis::list_axes` listed.
AxisSource axes_from(Archive& archive, std::size_t inputs, const Units& units);

std::shared_ptr<const Basis> assemble_basis(const Model& model, std::size_t inputs,
                                            const Units& units, Range x_range,
                                            const AxisSource& source);

}  // namespace leastwise::detail
