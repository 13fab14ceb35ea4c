#include "bases/choose_basis.hpp"

#include <utility>
#include <vector>

#include "bases/fourier_basis.hpp"
#include "bases/given_basis.hpp"
#include "bases/leja.hpp"
#include "bases/product_basis.hpp"
#include "bases/spline_basis.hpp"
#include "bases/sum_basis.hpp"
#include "leastwise/errors.hpp"
#include "terms.hpp"
#include "text.hpp"

namespace leastwise::detail {
namespace {

using BasisPointer = std::shared_ptr<const Basis>;

[[noreturn]] void refuse_too_few(const Rows& rows, const Polynomial& polynomial,
                                 std::size_t distinct) {
  const std::vector<std::string> input = input_names(rows.input_names, 1);
  const char* const values = polynomial.intercept() ? "distinct value" : "distinct nonzero value";
  throw RankError(
      text(input[0], " has ", count_of(distinct, values), " where a polynomial of degree ",
           polynomial.degree(), " needs ", terms_of(polynomial), ", so the term ",
           Model(polynomial).names(input)[distinct],
           distinct == 0 ? " is zero" : " cannot be told from the lower ones"),
      distinct);
}

// Makes the basis of each part in turn.
struct PartBuilder {
  BasisPointer operator()(const Polynomial& polynomial) const {
    if (polynomial.degree() == 0)
      return std::make_shared<NewtonBasis>(0, true, 0, survey.x_range());
    std::vector<std::shared_ptr<const NewtonBasis>> axes;
    for (LejaAxis& axis : leja_axes(rows, polynomial, survey.w_exponent(), runner)) {
      if (stands_alone && axis.nonzero_terms < terms_of(polynomial)) {
        refuse_too_few(rows, polynomial, axis.nonzero_terms);
      }
      axes.push_back(std::move(axis.basis));
    }
    if (axes.size() == 1) return axes[0];
    return std::make_shared<ProductBasis>(monomials(polynomial, rows.x.size()), std::move(axes));
  }

  BasisPointer operator()(const Fourier& fourier) const {
    check("the period", fourier.quantity(), Quantity::kDuration);
    return std::make_shared<FourierBasis>(fourier, survey.x_range(), rows.axis(0));
  }

  BasisPointer operator()(const Spline& spline) {
    if (std::exchange(has_spline, true)) {
      throw RankError("the terms of two splines cannot be told apart: each set adds up to 1", 0);
    }
    check("the knots", spline.quantity(), rows.axis(0).quantity);
    return std::make_shared<SplineBasis>(spline, rows.axis(0));
  }

  BasisPointer operator()(const Function& function) {
    functions.push_back(function);
    return std::make_shared<GivenBasis>(rows.x.size() + functions.size() - 1, 1);
  }

  void check(const char* name, Quantity given, Quantity wanted) const {
    rows.axis(0).check_parameter(name, given, wanted,
                                 rows.units != nullptr && rows.units->unit_given);
  }

  const Rows& rows;
  const PowerSums& survey;
  TaskRunner& runner;
  bool stands_alone;  // the model is one polynomial in one variable
  bool has_spline = false;
  std::vector<Function> functions = {};
};

}  // namespace

BasisPointer choose_basis(const Rows& rows, const Model& model, const PowerSums& survey,
                          TaskRunner& runner) {
  PartBuilder builder{rows, survey, runner, as_curve_polynomial(model, rows.x.size()) != nullptr};
  std::vector<BasisPointer> parts;
  for (const Model::Part& part : model.parts()) parts.push_back(std::visit(builder, part));
  if (parts.size() == 1 && builder.functions.empty()) return parts[0];
  return std::make_shared<SumBasis>(std::move(parts), std::move(builder.functions));
}

}  // namespace leastwise::detail
