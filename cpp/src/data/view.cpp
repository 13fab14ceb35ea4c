#include "leastwise/view.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "arith/scaling.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using detail::kNan;

// IEEE binary16, which C++20 lacks.
struct Half {
  explicit operator double() const {
    const int exponent = bits / 1024 % 32;
    const int fraction = bits % 1024;
    double size = (exponent == 0 ? fraction : fraction + 1024) *
                  detail::power_of_two(std::max(exponent, 1) - 25);
    if (exponent == 31) size = fraction == 0 ? detail::kInfinity : kNan;
    return bits >= 0x8000 ? -size : size;
  }

  std::uint16_t bits;
};

struct Encoded {
  const std::byte* data;
  std::ptrdiff_t stride;
  std::size_t count;
  double origin;
  bool swapped;
  bool is_time;
};

template <class T, class Convert>
void convert_each(const Encoded& source, double* __restrict out, Convert convert) {
  const auto run = [=, data = source.data, count = source.count](auto stride, auto swapped) {
    for (std::size_t i = 0; i < count; ++i) {
      std::array<std::byte, sizeof(T)> bytes;
      std::memcpy(bytes.data(), data + static_cast<std::ptrdiff_t>(i) * stride, sizeof(T));
      if (swapped) std::ranges::reverse(bytes);
      out[i] = convert(std::bit_cast<T>(bytes));
    }
  };
  // Constants let the compiler vectorise the common cases.
  using Adjacent = std::integral_constant<std::ptrdiff_t, sizeof(T)>;
  if (source.swapped) {
    run(source.stride, std::true_type());
  } else if (source.stride == Adjacent::value) {
    run(Adjacent(), std::false_type());
  } else if (source.stride == 0) {
    run(std::integral_constant<std::ptrdiff_t, 0>(), std::false_type());
  } else {
    run(source.stride, std::false_type());
  }
}

// Each half of the integer becomes a double by way of its bits, which older processors vectorise.
template <class T>
double minus(T value, double origin) {
  constexpr std::uint64_t kBias = std::is_signed_v<T> ? std::uint64_t{1} << 63U : 0;
  const std::uint64_t bits = static_cast<std::uint64_t>(value) ^ kBias;
  const double high = std::bit_cast<double>(bits >> 32U | std::bit_cast<std::uint64_t>(0x1p84)) -
                      (0x1p84 + static_cast<double>(kBias));
  const double low =
      std::bit_cast<double>((bits & 0xffffffffU) | std::bit_cast<std::uint64_t>(0x1p52)) - 0x1p52;
  return (high - origin) + low;
}

template <class T>
void decode(const Encoded& source, double* out) {
  const double origin = source.origin;
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    convert_each<T>(source, out, [=](T value) { return minus(value, origin); });
    if (!source.is_time || !std::is_signed_v<T>) return;
    const double not_a_time = minus(std::numeric_limits<T>::min(), origin);
    for (std::size_t i = 0; i < source.count; ++i) out[i] = out[i] == not_a_time ? kNan : out[i];
  } else if constexpr (std::is_same_v<T, long double>) {
    convert_each<T>(source, out, [=](T value) { return static_cast<double>(value - origin); });
  } else {
    convert_each<T>(source, out, [=](T value) { return static_cast<double>(value) - origin; });
  }
}

// As the first of the types that has this size.
template <class... Types>
void decode_as(std::size_t bytes, const Encoded& source, double* out) {
  if (!((sizeof(Types) == bytes && (decode<Types>(source, out), true)) || ...)) {
    throw InputError(detail::text("numbers of ", bytes, " bytes are not supported"));
  }
}

}  // namespace

View View::masked(const bool* mask, std::ptrdiff_t stride) const noexcept {
  View view = *this;
  view.mask_ = mask;
  view.mask_stride_ = stride;
  return view;
}

View View::as(Quantity quantity, double tick_nanoseconds) const {
  if (!std::isfinite(tick_nanoseconds) || tick_nanoseconds <= 0) {
    throw InputError(detail::text("a tick must be positive and finite, got ", tick_nanoseconds));
  }
  View view = *this;
  view.quantity_ = quantity;
  view.tick_ = tick_nanoseconds;
  return view;
}

View View::shifted(double origin, double divisor) const noexcept {
  View view = *this;
  view.origin_ = origin;
  view.divisor_ = divisor;
  return view;
}

View View::across(std::size_t count) const noexcept {
  View view = repeated(stride_, mask_stride_);
  view.size_ = count;
  view.stride_ = series_step_;
  view.mask_stride_ = series_mask_step_;
  return view;
}

View View::slice(std::size_t first, std::size_t count) const noexcept {
  return across(0).series(first).across(count);
}

std::optional<View> View::flattened(std::span<const View> columns) noexcept {
  if (columns.empty()) return std::nullopt;
  const auto reading = [](const View& of) {
    return std::tie(of.size_, of.encoding_, of.tick_, of.origin_, of.divisor_, of.quantity_);
  };
  View all = columns[0];
  all.stride_ = all.encoding_.bytes;
  const std::byte* next = all.data_;
  for (const View& column : columns) {
    if (column.data_ != next || column.stride_ != all.stride_ * std::ssize(columns) ||
        column.size_ == 0 || column.mask_ != nullptr || reading(column) != reading(all))
      return std::nullopt;
    next += all.stride_;
  }
  all.size_ *= columns.size();
  return all;
}

View View::rearranged(std::span<const std::uint32_t> places, std::byte* space) const {
  const auto move = [&](const void* from, std::ptrdiff_t stride, auto bytes, std::byte* to) {
    const auto* source = static_cast<const std::byte*>(from);
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (i + 16 < places.size()) __builtin_prefetch(to + places[i + 16] * bytes, 1);
      std::memcpy(to + places[i] * bytes, source + static_cast<std::ptrdiff_t>(i) * stride, bytes);
    }
  };
  const std::size_t bytes = encoding_.bytes;
  if (bytes == sizeof(double)) {
    move(data_, stride_, std::integral_constant<std::size_t, sizeof(double)>(), space);
  } else {
    move(data_, stride_, bytes, space);
  }
  View view = *this;
  view.data_ = space;
  view.stride_ = encoding_.bytes;
  if (mask_ == nullptr) return view;
  move(mask_, mask_stride_, sizeof(bool), space + size_ * bytes);
  return view.masked(reinterpret_cast<const bool*>(space + size_ * bytes));
}

const double* View::doubles() const noexcept {
  const bool aligned = std::bit_cast<std::uintptr_t>(data_) % alignof(double) == 0 &&
                       stride_ % std::ptrdiff_t{sizeof(double)} == 0;
  const bool plain =
      encoding_ == Encoding{} && mask_ == nullptr && tick_ == 1 && origin_ == 0 && divisor_ == 1;
  return plain && aligned ? reinterpret_cast<const double*>(data_) : nullptr;
}

bool View::is_rounded(std::size_t first, std::size_t count, double max_abs) const noexcept {
  if (divisor_ != 1 || tick_ != std::floor(tick_) || tick_ > 0x1p60 || std::abs(origin_) > 0x1p120)
    return true;
  if (encoding_.kind == Encoding::Kind::kFloat)
    return encoding_.bytes > sizeof(double) || tick_ != 1 || origin_ != 0;
  if (max_abs < 0x1p53) return false;
  if (encoding_.bytes != sizeof(std::uint64_t) || encoding_.swapped) return true;
  const auto bits_at = [&](std::size_t row) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, data_ + static_cast<std::ptrdiff_t>(row) * stride_, sizeof bits);
    return bits;
  };
  // Times that are whole seconds end in enough zero bits, which is quick to see for all at once.
  const auto tick = static_cast<__int128_t>(tick_);
  const auto origin = static_cast<__int128_t>(origin_);
  std::uint64_t any = 0;
  for (std::size_t row = first; row < first + count; ++row) any |= bits_at(row);
  any = any * static_cast<std::uint64_t>(tick) | static_cast<std::uint64_t>(origin);
  if (detail::exponent_above(max_abs) <= 53 + std::countr_zero(any)) return false;
  for (std::size_t row = first; row < first + count; ++row) {
    const std::uint64_t bits = bits_at(row);
    const __int128_t value = encoding_.kind == Encoding::Kind::kSigned
                                 ? static_cast<std::int64_t>(bits)
                                 : __int128_t{bits};
    const __int128_t exact = value * tick - origin;
    const auto read = static_cast<double>(exact);
    // A larger value belongs to a row that was left out.
    if (std::abs(read) <= max_abs && static_cast<__int128_t>(read) != exact) return true;
  }
  return false;
}

void View::read(std::size_t first, std::size_t count, double* out) const {
  const double tick = tick_;
  const Encoded source{.data = data_ + static_cast<std::ptrdiff_t>(first) * stride_,
                       .stride = stride_,
                       .count = count,
                       .origin = tick == 1 ? origin_ : std::round(origin_ / tick),
                       .swapped = encoding_.swapped,
                       .is_time = quantity_ != Quantity::kNumber};
  if (encoding_.kind == Encoding::Kind::kFloat) {
    decode_as<double, float, Half, long double>(encoding_.bytes, source, out);
  } else if (encoding_.kind == Encoding::Kind::kSigned) {
    decode_as<std::int64_t, std::int32_t, std::int16_t, std::int8_t>(encoding_.bytes, source, out);
  } else {
    decode_as<std::uint64_t, std::uint32_t, std::uint16_t, std::uint8_t>(encoding_.bytes, source,
                                                                         out);
  }
  const std::span values(out, count);
  if (tick != 1) {
    // Rounded once, so that the same time reads the same whatever its tick.
    const double rest = std::fma(source.origin, tick, -origin_);
    if (rest == 0) {
      for (double& value : values) value *= tick;
    } else {
      for (double& value : values) value = std::fma(value, tick, rest);
    }
  }
  if (const double divisor = divisor_; divisor != 1) {
    for (double& value : values) value /= divisor;
  }
  for (std::size_t i = 0; mask_ != nullptr && i < count; ++i) {
    // NaN is or-ed in, because gaps come at random and a branch would be mispredicted.
    const std::uint64_t missing = mask_[static_cast<std::ptrdiff_t>(first + i) * mask_stride_];
    out[i] = std::bit_cast<double>(std::bit_cast<std::uint64_t>(out[i]) |
                                   missing * std::bit_cast<std::uint64_t>(kNan));
  }
}

}  // namespace leastwise
