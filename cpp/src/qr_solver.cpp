#include "qr_solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "design_buffer.hpp"
#include "reduce.hpp"

namespace leastwise::detail {
namespace {

class QrReducer {
 public:
  QrReducer(const Solution& frame, std::size_t capacity)
      : frame_(frame),
        columns_(frame.basis->terms() + 1),
        design_(*frame.basis, capacity, false),
        stack_(kHeadroom + capacity, columns_),
        triangle_(columns_ * columns_) {}

  void add(const Block& block) {
    const Design design = design_.fill(block);
    const Weights weights = block.weights_in(frame_.w_exponent);
    for (std::size_t j = 0; j < design.terms; ++j) {
      const Term& term = design.columns[j];
      kernel().weigh_column({term.hi, term.scale, 0}, weights, block.rows, column(j));
    }
    kernel().weigh_column({block.y.values, power_of_two(-frame_.y_exponent), frame_.y_offset},
                          weights, block.rows, column(design.terms));
    absorb(block.rows);
  }

  // The other triangle is one more block of rows.
  void merge(const QrReducer& other) {
    for (std::size_t j = 0; j < columns_; ++j) {
      std::copy_n(other.triangle_column(j), columns_, column(j));
    }
    absorb(columns_);
  }

  [[nodiscard]] const double* triangle_column(std::size_t j) const {
    return triangle_.data() + j * columns_;
  }

 private:
  [[nodiscard]] double* column(std::size_t j) const { return stack_.column(j) + kHeadroom; }

  void absorb(std::size_t rows) {
    kernel().householder_update(triangle_.data(), columns_, column(0), rows, stack_.stride());
  }

  const Solution& frame_;
  std::size_t columns_;
  DesignBuffer design_;
  Scratch stack_;
  std::vector<double> triangle_;
};

Pace qr_pace(std::size_t terms) {
  const std::size_t block_rows = terms <= 32 ? 1024 : 2048;
  const auto width = static_cast<double>(terms + 1);
  // A merge costs as much as `terms` rows.
  return {block_rows, width * (0.3 + width / 15), 1 + 32 * terms / block_rows};
}

}  // namespace

Solution solve_qr(const Rows& rows, std::shared_ptr<const Basis> basis, const Solution& mean,
                  TaskRunner& runner) {
  const std::size_t terms = basis->terms();
  Solution solution = mean;
  solution.method = Method::kQr;
  solution.fits_exactly = false;
  solution.zeroed_terms = 0;
  // Taking out the mean helps only where it is most of y; one huge y can make it far from typical.
  const bool centre = basis->starts_with_one() && mean.spread.value.hi < mean.y_squares.hi / 2;
  solution.y_offset = centre ? rounded(mean.coef[0] + pair(mean.y_offset)) : 0;
  solution.basis = std::move(basis);

  const Pace pace = qr_pace(terms);
  const QrReducer reducer = reduce(rows, runner, pace, [&] {
    return QrReducer(solution, std::min(pace.block_rows, rows.size()));
  });
  solution.orthonormal = Orthonormalizer(terms, false);
  kernel().invert_triangle(reducer.triangle_column(0), terms + 1, terms,
                           solution.orthonormal.storage().hi);

  const double* const effects = reducer.triangle_column(terms);
  solution.coef.assign(terms, Pair{});
  solution.column_norms.resize(terms);
  double condition = 0;
  for (std::size_t j = 0; j < terms; ++j) {
    const double* const column = reducer.triangle_column(j);
    solution.column_norms[j] = std::sqrt(std::inner_product(column, column + j + 1, column, 0.0));
    const double* const row = solution.orthonormal.row(j);
    for (std::size_t i = 0; i <= j; ++i) {
      solution.coef[i].hi += row[i] * effects[j];
      const double entry = row[i] * solution.column_norms[i];
      condition += entry * entry;
    }
  }
  solution.condition = std::sqrt(condition);
  solution.distortion = 64 * kRoundoff * solution.condition;
  solution.curve_error = kInfinity;
  solution.rss = {pair(effects[terms] * effects[terms]), kInfinity};
  return solution;
}

}  // namespace leastwise::detail
