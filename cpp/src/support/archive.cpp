#include "support/archive.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise::detail {
namespace {

std::uint64_t little_endian(std::uint64_t word) {
  return std::endian::native == std::endian::little ? word : __builtin_bswap64(word);
}

}  // namespace

void Archive::require(bool holds, const char* what) const {
  if (is_loading_ && !holds) {
    throw FormatError(text("the saved bytes are damaged: ", what, " is impossible"));
  }
}

std::uint64_t Archive::word(std::uint64_t value) {
  if (!is_loading_) {
    written_.append(std::bit_cast<std::array<char, 8>>(little_endian(value)).data(), 8);
    return value;
  }
  require_words(1);
  std::memcpy(&value, unread_.data(), 8);
  unread_.remove_prefix(8);
  return little_endian(value);
}

// Nothing is written back while saving, since other threads may be reading it.
void Archive::transfer(double& value) {
  const std::uint64_t bits = word(is_loading_ ? 0 : std::bit_cast<std::uint64_t>(value));
  if (is_loading_) value = std::bit_cast<double>(bits);
}

void Archive::transfer(std::size_t& value) {
  const std::uint64_t number = word(value);
  require(number < SIZE_MAX / 4, "a count");
  if (is_loading_) value = static_cast<std::size_t>(number);
}

void Archive::transfer(int& exponent) {
  const auto number = static_cast<std::int64_t>(word(static_cast<std::uint64_t>(exponent)));
  require(number >= -4096 && number <= 4096, "an exponent");
  if (is_loading_) exponent = static_cast<int>(number);
}

void Archive::transfer(std::string& value) {
  std::size_t size = value.size();
  transfer(size);
  if (!is_loading_) {
    written_ += value;
    return;
  }
  require(size <= unread_.size(), "a length");
  value = unread_.substr(0, size);
  unread_.remove_prefix(size);
}

}  // namespace leastwise::detail
