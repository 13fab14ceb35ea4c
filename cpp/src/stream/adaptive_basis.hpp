// The basis of a stream's Gram matrix, which follows the data as their range grows.
//
// A stream cannot choose nodes among rows that it has yet to see. So its polynomials take Leja
// points of the range so far. When the range outgrows them, each new term is a combination of the
// old ones, and so is each column of the matrix. That step is stable, because the new terms are
// tame on the old range.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bases/composite_basis.hpp"
#include "data/fit_spec.hpp"
#include "summaries/gram.hpp"

namespace leastwise::detail {

class AdaptiveBasis {
 public:
  AdaptiveBasis(const Model& model, const FitSpec& spec, Range x_range, const AxisSource& source);

  static AxisSource spread_over(const Box& box, const FitSpec& spec);

  // Plain powers of the user's x, up to a factor.
  static AxisSource user_powers(const Box& box, const FitSpec& spec);

  [[nodiscard]] const std::shared_ptr<const Basis>& basis() const { return basis_; }
  [[nodiscard]] const std::vector<const NewtonBasis*>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<std::size_t>& function_columns() const {
    return function_columns_;
  }

  [[nodiscard]] bool is_outgrown_by(const Box& box) const;

  // Appends this basis' built-in columns in terms of another's, whose degrees are no lower.
  void express_in(const AdaptiveBasis& other, std::vector<Triplet>& change) const;

 private:
  struct PolynomialPart {
    Polynomial polynomial;
    std::size_t first_column;
    std::size_t terms;
    std::size_t first_axis;
    std::size_t axes;
  };

  std::shared_ptr<const Basis> basis_;
  const CompositeBasis* composite_ =
      nullptr;  // the same, if it is one; the lists below are then empty
  std::vector<const NewtonBasis*> axes_;
  std::vector<PolynomialPart> polynomials_;
  std::vector<std::size_t> function_columns_;
  std::vector<std::size_t> fixed_columns_;  // of splines and Fourier series
};

}  // namespace leastwise::detail
