// Read-only views of the caller's numbers. Nothing is copied, so the data must outlive the view.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace leastwise {

// One column of numbers, of any arithmetic type and stride.
class View {
 public:
  // Converts `count` values, `stride` bytes apart, to doubles.
  using Decoder = void (*)(const std::byte* source, std::ptrdiff_t stride, std::size_t count,
                           double* out);

  View() = default;

  // `stride` counts elements, and may be negative.
  template <class T>
    requires std::is_arithmetic_v<T>
  View(const T* data, std::size_t size, std::ptrdiff_t stride = 1)
      : View(of_bytes<T>(data, size, stride * static_cast<std::ptrdiff_t>(sizeof(T)))) {}

  // A vector, array or span.
  template <std::ranges::contiguous_range Range>
    requires std::is_arithmetic_v<std::ranges::range_value_t<Range>>
  View(const Range& range) : View(std::ranges::data(range), std::ranges::size(range)) {}

  // Values in an encoding of the caller's own.
  View(const void* data, std::size_t size, std::ptrdiff_t byte_stride, Decoder decoder)
      : data_(static_cast<const std::byte*>(data)),
        size_(size),
        stride_(byte_stride),
        decoder_(decoder) {}

  // Values that may be unaligned, such as one field of an array of records.
  template <class T>
  static View of_bytes(const void* data, std::size_t size, std::ptrdiff_t byte_stride) {
    View view(data, size, byte_stride, decode<T>);
    view.is_double_ = std::is_same_v<T, double>;
    return view;
  }

  // The same values, missing wherever `mask` is true. `stride` counts elements of the mask.
  [[nodiscard]] View masked(const bool* mask, std::ptrdiff_t stride = 1) const {
    View view = *this;
    view.mask_ = mask;
    view.mask_stride_ = stride;
    return view;
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  // The values themselves if they are plain doubles, `step()` elements apart, else null.
  [[nodiscard]] const double* doubles() const noexcept;
  [[nodiscard]] std::ptrdiff_t step() const noexcept {
    return stride_ / std::ptrdiff_t{sizeof(double)};
  }
  [[nodiscard]] const double* contiguous() const noexcept {
    return step() == 1 ? doubles() : nullptr;
  }

  // Copies `count` values from row `first`, with NaN for the missing ones.
  void read(std::size_t first, std::size_t count, double* out) const;

 private:
  template <class T>
  static void decode(const std::byte* source, std::ptrdiff_t stride, std::size_t count,
                     double* out) {
    for (std::size_t i = 0; i < count; ++i) {
      T value;
      std::memcpy(&value, source + static_cast<std::ptrdiff_t>(i) * stride, sizeof value);
      out[i] = static_cast<double>(value);
    }
  }

  const std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::ptrdiff_t stride_ = 0;
  Decoder decoder_ = nullptr;
  const bool* mask_ = nullptr;
  std::ptrdiff_t mask_stride_ = 0;
  bool is_double_ = false;
};

// The columns of x: one view, or one for each input.
class Inputs {
 public:
  template <std::convertible_to<View> Column>
  Inputs(const Column& column) : single_(column) {}

  Inputs(std::vector<View> columns) : several_(std::move(columns)), is_single_(false) {}

  [[nodiscard]] std::span<const View> columns() const noexcept {
    return is_single_ ? std::span<const View>(&single_, 1) : std::span<const View>(several_);
  }

 private:
  View single_;
  std::vector<View> several_;
  bool is_single_ = true;
};

}  // namespace leastwise
