#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace leastwise {

inline constexpr std::int64_t kMaxDegree = 1000;

// The terms 1, x, x², ..., x^degree.
class Polynomial {
 public:
  explicit Polynomial(std::int64_t degree, bool intercept = true);

  [[nodiscard]] std::size_t degree() const noexcept { return degree_; }
  [[nodiscard]] bool intercept() const noexcept { return intercept_; }
  [[nodiscard]] std::size_t terms() const noexcept { return degree_ + (intercept_ ? 1 : 0); }
  [[nodiscard]] std::vector<std::string> names() const;

  bool operator==(const Polynomial&) const = default;

 private:
  std::size_t degree_;
  bool intercept_;
};

}  // namespace leastwise
