// A double is an integer times a power of two, so it has an exact residue modulo a prime. y is a
// combination of the monomials if it adds nothing to their rank there, up to a chance of 2^-61.
#include "summaries/modular_rank.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "data/reduce.hpp"

namespace leastwise::detail {
namespace {

// Not a Mersenne prime, modulo which 2^61 would be 1.
constexpr std::uint64_t kPrime = (std::uint64_t{1} << 62U) - 57;

std::uint64_t times_modulo(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(__uint128_t{a} * b % kPrime);
}

std::uint64_t power_modulo(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = times_modulo(base, base))
    result = exponent % 2 == 1 ? times_modulo(result, base) : result;
  return result;
}

// Of value·2^1126, which is an integer. Scaling a column changes no rank.
std::uint64_t residue(double value) {
  static constexpr auto kPowersOfTwo = [] {
    std::array<std::uint64_t, 2098> powers{1};
    for (std::size_t k = 1; k < powers.size(); ++k) powers[k] = 2 * powers[k - 1] % kPrime;
    return powers;
  }();
  int exponent = 0;
  const auto digits = static_cast<std::uint64_t>(std::abs(std::frexp(value, &exponent)) * 0x1p53);
  const std::uint64_t size = times_modulo(digits, *(kPowersOfTwo.begin() + exponent + 1073));
  return value < 0 ? kPrime - size : size;
}

// The row echelon form of [A | y]. Row j is zero, or starts with a one in column j.
class Echelon {
 public:
  explicit Echelon(std::span<const Monomial> monomials)
      : monomials_(monomials), row_(monomials.size() + 1), rows_(row_.size() * row_.size()) {}

  void add(const Block& block) {
    std::vector<std::uint64_t> x(block.x.size());
    for (std::size_t i = 0; i < block.rows; ++i) {
      for (std::size_t k = 0; k < x.size(); ++k) x[k] = residue(block.x[k].values[i]);
      for (std::size_t j = 0; j < monomials_.size(); ++j) {
        row_[j] = 1;
        for (const auto [input, exponent] : monomials_[j])
          row_[j] = times_modulo(row_[j], power_modulo(x[input], exponent));
      }
      row_.back() = residue(block.y.values[i]);
      eliminate();
    }
  }

  void merge(const Echelon& other) {
    for (std::size_t j = 0; j < row_.size(); ++j) {
      std::copy_n(&other.rows_[j * row_.size()], row_.size(), row_.begin());
      eliminate();
    }
  }

  void serialize(Archive& archive) { archive(std::span(rows_)); }

  [[nodiscard]] bool y_adds_to_rank() const { return rows_.back() != 0; }

 private:
  void eliminate() {
    const std::size_t size = row_.size();
    for (std::size_t j = 0; j < size; ++j) {
      if (row_[j] == 0) continue;
      std::size_t* const pivot_row = &rows_[j * size];
      if (pivot_row[j] == 0) {
        const std::uint64_t inverse = power_modulo(row_[j], kPrime - 2);
        for (std::size_t k = j; k < size; ++k) pivot_row[k] = times_modulo(row_[k], inverse);
        return;
      }
      for (std::size_t k = j + 1; k < size; ++k)
        row_[k] = (row_[k] + kPrime - times_modulo(row_[j], pivot_row[k])) % kPrime;
    }
  }

  std::span<const Monomial> monomials_;
  std::vector<std::size_t> row_;
  std::vector<std::size_t> rows_;
};

}  // namespace

bool lies_in_span(const Rows& rows, std::span<const Monomial> monomials, ParallelFor& runner) {
  const auto size = static_cast<double>(monomials.size() + 1);
  return !reduce(rows, runner, {1024, 3 * size * size}, [&] {
            return Echelon(monomials);
          }).y_adds_to_rank();
}

}  // namespace leastwise::detail
