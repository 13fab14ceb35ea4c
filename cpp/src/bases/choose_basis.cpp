#include "bases/choose_basis.hpp"

#include <utility>

#include "bases/assemble.hpp"
#include "bases/leja.hpp"
#include "rank.hpp"
#include "terms.hpp"

namespace leastwise::detail {

std::shared_ptr<const Basis> choose_basis(const Rows& rows, const Model& model,
                                          const PowerSums& survey, TaskRunner& runner) {
  const bool is_curve = as_curve_polynomial(model, rows.x.size()) != nullptr;
  const auto from_data = [&](const Polynomial& polynomial) -> Axes {
    if (polynomial.degree() == 0)
      return {std::make_shared<NewtonBasis>(0, true, 0, survey.x_range())};
    Axes axes;
    for (LejaAxis& axis : leja_axes(rows, polynomial, survey.w_exponent(), runner)) {
      if (is_curve && axis.nonzero_terms < terms_of(polynomial)) {
        refuse_too_few_values(rows.input_names, polynomial, axis.nonzero_terms);
      }
      axes.push_back(std::move(axis.basis));
    }
    return axes;
  };
  return assemble_basis(model, rows.x.size(), *rows.units, survey.x_range(), from_data);
}

}  // namespace leastwise::detail
