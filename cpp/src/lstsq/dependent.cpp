// Each other column is a combination of the chosen ones, which gives a vector of the null space.
// The shortest solution is what is left of any one once it has been fitted by those vectors.
#include "lstsq/dependent.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bases/column_basis.hpp"
#include "bases/standardized_basis.hpp"

namespace leastwise::detail {
namespace {

// Of a column's squared length. What other columns leave of it must lie outside these.
constexpr double kPlainlyIndependent = 1e-10;
constexpr double kPlainlyDependent = 1e-25;

struct Pivots {
  std::vector<std::size_t> chosen;
  std::vector<std::size_t> others;
};

// Cholesky's method with pivoting, in float64.
Pivots choose_columns(const Gram& gram, std::size_t columns) {
  Pivots pivots{{}, iota(columns)};
  pivots.chosen.reserve(columns);
  std::vector<double> left(columns * columns);
  for (std::size_t j = 0; j < columns; ++j) {
    for (std::size_t i = 0; i < columns; ++i) left[j * columns + i] = gram.at(i, j).hi;
  }
  const auto share = [&](std::size_t j) {
    return gram.at(j, j).hi > 0 ? left[j * columns + j] / gram.at(j, j).hi : 0;
  };
  while (!pivots.others.empty()) {
    const std::size_t pivot = std::ranges::max(pivots.others, {}, share);
    if (share(pivot) < kPlainlyIndependent) break;
    pivots.chosen.push_back(pivot);
    std::erase(pivots.others, pivot);
    for (const std::size_t j : pivots.others) {
      const double factor = left[pivot * columns + j] / left[pivot * columns + pivot];
      for (std::size_t i = 0; i < columns; ++i)
        left[j * columns + i] -= factor * left[pivot * columns + i];
    }
  }
  return pivots;
}

// The rank rule looks closer at a column that lies far from zero, if there is a constant.
bool would_be_centred(const GramSummary& products, std::size_t columns) {
  const std::span ranges = std::span(products.ranges).first(columns);
  return std::ranges::any_of(ranges, &Range::subtracts_exactly) &&
         StandardizedBasis(std::make_shared<ColumnBasis>(0, columns),
                           {ranges.begin(), ranges.end()})
             .centres_any();
}

// The other columns and then the sides, each as a combination of the chosen columns.
class NullSpaceBasis {
 public:
  NullSpaceBasis(const System& system, Pivots pivots)
      : gram_(system.products()->gram), columns_(system.columns), pivots_(std::move(pivots)) {
    static_cast<ColumnStats&>(fit_) = system.sample();
  }

  // Finds the null space, and the square factor. False if the rank is in doubt.
  bool explain_others(std::vector<double>& square_factor) {
    const std::size_t rank = pivots_.chosen.size();
    square_factor.assign(columns_ * columns_, 0.0);
    std::vector<double> triangle;
    for (const std::size_t other : pivots_.others) {
      null_error_ += add_recipe(other, &triangle);
      vectors_[vectors_.size() - columns_ + other] = to_dd(-1);
      if (!(fit_.orthogonality_loss <= kMaxOrthogonalityLoss &&
            fit_.rss.value.hi + fit_.rss.error <= kPlainlyDependent * gram_.at(other, other).hi))
        return false;
      for (std::size_t j = 0; j < rank; ++j) {
        for (std::size_t i = 0; i <= j; ++i) {
          square_factor[pivots_.chosen[j] * columns_ + i] = triangle[j * rank + i];
          square_factor[other * columns_ + i] += triangle[j * rank + i] * fit_.coef[j].hi;
        }
      }
    }
    return true;
  }

  // False unless every entry is right to float64.
  bool solve(std::size_t side, std::span<double> x) {
    const std::size_t count = pivots_.others.size();
    vectors_.resize(count * columns_);
    const double basic_error = add_recipe(columns_ + side, nullptr);
    Gram products(count + 1);
    for (std::size_t j = 0; j <= count; ++j) {
      for (std::size_t i = 0; i <= j; ++i) {
        for (std::size_t k = 0; k < columns_; ++k)
          products.at(i, j) = products.at(i, j) + entry(i, k) * entry(j, k);
      }
      products.max_abs[j] = std::sqrt(products.at(j, j).hi);
    }
    products.error = 8 * kDdRoundoff * static_cast<double>(columns_);
    products.solve(iota(count), count, fit_);
    // The null vectors hold an identity, so an error in them is not magnified.
    const double error = basic_error + 2 * null_error_ * products.max_abs[count] + fit_.curve_error;
    for (std::size_t k = 0; k < columns_; ++k) {
      DoubleDouble value = entry(count, k);
      for (std::size_t j = 0; j < count; ++j) value = value - entry(j, k) * fit_.coef[j];
      x[k] = gram_.max_abs[k] > 0 ? rounded(value) : 0;
      if (gram_.max_abs[k] > 0 && !(error <= 0x1p-52 * std::abs(x[k]))) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] DoubleDouble entry(std::size_t vector, std::size_t k) const {
    return vectors_[vector * columns_ + k];
  }

  // Returns a bound on the length of its error.
  double add_recipe(std::size_t column, std::vector<double>* triangle) {
    gram_.solve(pivots_.chosen, column, fit_, triangle);
    const std::size_t start = vectors_.size();
    vectors_.resize(start + columns_);
    double squares = 0;
    for (std::size_t j = 0; j < fit_.terms(); ++j) {
      vectors_[start + pivots_.chosen[j]] = fit_.coef[j];
      for (const double value : std::span(fit_.inverse_r.row(j), j + 1)) squares += value * value;
    }
    return std::sqrt(squares) * fit_.curve_error;
  }

  const Gram& gram_;
  std::size_t columns_;
  Pivots pivots_;
  Solution fit_;
  std::vector<DoubleDouble> vectors_;
  double null_error_ = 0;
};

}  // namespace

std::optional<LstsqResult> solve_plainly_dependent(const System& system, std::size_t sides) {
  const GramSummary* const products = system.products();
  const std::size_t columns = system.columns;
  if (products == nullptr || would_be_centred(*products, columns)) return std::nullopt;
  Pivots pivots = choose_columns(products->gram, columns);
  if (pivots.others.empty()) return std::nullopt;
  LstsqResult result{std::vector<double>(columns * sides), {}, pivots.chosen.size(), {}, {}};
  NullSpaceBasis recipes(system, std::move(pivots));
  if (!recipes.explain_others(result.square_factor)) return std::nullopt;
  for (std::size_t k = 0; k < sides; ++k) {
    if (!products->holds(columns + k) ||
        !recipes.solve(k, std::span(result.x).subspan(k * columns, columns)))
      return std::nullopt;
  }
  set_singular_values(result, columns);
  return result;
}

}  // namespace leastwise::detail
