#include "bases/assemble.hpp"

#include <utility>

#include "bases/column_basis.hpp"
#include "bases/composite_basis.hpp"
#include "bases/concatenated_basis.hpp"
#include "bases/fourier_basis.hpp"
#include "bases/linear_basis.hpp"
#include "bases/monomial_basis.hpp"
#include "bases/spline_basis.hpp"
#include "leastwise/errors.hpp"
#include "model/terms.hpp"

namespace leastwise::detail {
namespace {

using BasisPointer = std::shared_ptr<const Basis>;

// Makes the basis of each part in turn.
struct PartBuilder {
  BasisPointer operator()(const Polynomial& polynomial) {
    AxisDegrees wanted{polynomial.degrees(), polynomial.intercept()};
    wanted.degrees.resize(inputs, polynomial.degree());
    Axes axes = source(wanted);
    if (axes.size() == 1) return axes[0];
    if (polynomial.degree() == 1 && polynomial.degrees().empty())
      return std::make_shared<LinearBasis>(std::move(axes), has_one_part);
    return std::make_shared<MonomialBasis>(monomials(polynomial, inputs), std::move(axes));
  }

  BasisPointer operator()(const Fourier& fourier) {
    const Axis axis = units.axis(0);
    axis.check_parameter("the period", fourier.quantity(), Quantity::kDuration, units.unit_given);
    return std::make_shared<FourierBasis>(fourier, x_range, axis);
  }

  BasisPointer operator()(const Spline& spline) {
    if (std::exchange(has_spline, true)) {
      throw RankError("the terms of two splines cannot be told apart: each set adds up to 1", 0);
    }
    const Axis axis = units.axis(0);
    axis.check_parameter("the knots", spline.quantity(), axis.quantity, units.unit_given);
    return std::make_shared<SplineBasis>(spline, axis);
  }

  BasisPointer operator()(const Function& function) {
    functions.push_back(function);
    return std::make_shared<ColumnBasis>(inputs + functions.size() - 1, 1);
  }

  // The others make a model composite.
  BasisPointer operator()(const auto& /*part*/) { return nullptr; }

  std::size_t inputs;
  const Units& units;
  Range x_range;
  const AxisSource& source;
  bool has_one_part;
  bool has_spline = false;
  std::vector<Function> functions = {};
};

}  // namespace

AxisSource each_axis(
    std::size_t inputs,
    std::function<std::shared_ptr<const NewtonBasis>(std::size_t, std::size_t, bool)> make) {
  return [inputs, make = std::move(make)](const AxisDegrees& wanted) {
    Axes axes;
    axes.reserve(inputs);
    for (std::size_t input = 0; input < (wanted.greatest() == 0 ? 1 : inputs); ++input) {
      axes.push_back(make(input, wanted.degrees[input], wanted.intercept));
    }
    return axes;
  };
}

AxisSource axes_from(Archive& archive, std::size_t inputs, const Units& units) {
  return each_axis(inputs, [&](std::size_t input, std::size_t degree, bool intercept) {
    auto axis = std::make_shared<NewtonBasis>(degree, intercept, 0, Range{}, units.axis(input));
    archive(*axis);
    return axis;
  });
}

BasisPointer assemble_basis(const Model& model, std::size_t inputs, const Units& units,
                            Range x_range, const AxisSource& source) {
  if (is_composite(model)) return std::make_shared<CompositeBasis>(model, inputs, units, source);
  PartBuilder builder{inputs, units, x_range, source, model.parts().size() == 1};
  std::vector<BasisPointer> parts;
  for (const Model::Part& part : model.parts()) parts.push_back(std::visit(builder, part));
  if (parts.size() == 1 && builder.functions.empty()) return parts[0];
  return std::make_shared<ConcatenatedBasis>(std::move(parts), std::move(builder.functions));
}

}  // namespace leastwise::detail
