// Values as little-endian words of 64 bits. One function describes each type for both directions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arith/double_double.hpp"
#include "leastwise/fit.hpp"

namespace leastwise::detail {

inline constexpr std::size_t kFormatVersion = 2;

class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view bytes, std::size_t version = kFormatVersion)
      : unread_(bytes), version_(version), is_loading_(true) {}

  [[nodiscard]] bool is_loading() const { return is_loading_; }
  [[nodiscard]] std::size_t version() const { return version_; }
  [[nodiscard]] std::string& bytes() { return written_; }

  template <class... Values>
  void operator()(Values&&... values) {
    (transfer(values), ...);
  }

  // Saving changes nothing, so a constant can go through the same description.
  template <class Value>
  void save(const Value& value) {
    transfer(const_cast<Value&>(value));
  }

  // When loading, throws a FormatError unless the claim about `what` holds.
  void require(bool holds, const char* what) const;

  // Call this before allocating room for so many values.
  void require_words(std::size_t count) const { require(count <= unread_.size() / 8, "a length"); }
  void require_end() const { require(unread_.empty(), "the length"); }

  template <class Enum>
  void choice(Enum& value, Enum last) {
    auto number = static_cast<std::size_t>(value);
    transfer(number);
    require(number <= static_cast<std::size_t>(last), "a code");
    if (is_loading_) value = static_cast<Enum>(number);
  }

  std::size_t depth = 0;  // of records within records, which forged bytes could make endless

 private:
  std::uint64_t word(std::uint64_t value);

  void transfer(double& value);
  void transfer(std::size_t& value);
  void transfer(int& exponent);
  void transfer(std::string& value);
  void transfer(bool& value) { choice(value, true); }
  void transfer(DoubleDouble& value) { (*this)(value.hi, value.lo); }
  void transfer(Omitted& rows) {
    if (version_ >= 2) (*this)(rows.missing, rows.zero_weight);
  }

  // Of a length that both sides know.
  template <class T, std::size_t kSize>
  void transfer(std::span<T, kSize> values) {
    for (T& value : values) transfer(value);
  }

  template <class T>
  void transfer(std::vector<T>& values) {
    std::size_t size = values.size();
    transfer(size);
    require_words(size);
    values.resize(size);
    transfer(std::span(values));
  }

  template <class T>
  auto transfer(T& value) -> decltype(value.serialize(*this)) {
    value.serialize(*this);
  }

  std::string written_;
  std::string_view unread_;
  std::size_t version_ = kFormatVersion;
  bool is_loading_ = false;
};

}  // namespace leastwise::detail
