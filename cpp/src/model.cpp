#include "leastwise/model.hpp"

#include "leastwise/errors.hpp"
#include "text.hpp"

namespace leastwise {

using detail::text;

Polynomial::Polynomial(std::int64_t degree, bool intercept)
    : degree_(static_cast<std::size_t>(degree)), intercept_(intercept) {
  if (degree < 0) throw InputError(text("degree must not be negative, got ", degree));
  if (degree > kMaxDegree) {
    throw InputError(text("degree ", degree, " is above the limit of ", kMaxDegree));
  }
  if (terms() == 0) throw InputError("a polynomial of degree 0 without an intercept has no terms");
}

std::vector<std::string> Polynomial::names() const {
  std::vector<std::string> names;
  if (intercept_) names.emplace_back("1");
  if (degree_ >= 1) names.emplace_back("x");
  for (std::size_t power = 2; power <= degree_; ++power) names.push_back(text("x^", power));
  return names;
}

}  // namespace leastwise
