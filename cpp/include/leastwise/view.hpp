// Read-only views of the caller's numbers. Nothing is copied, so the data must outlive the view.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace leastwise {

enum class Quantity : std::uint8_t {
  kNumber,
  kTime,  // since the Unix epoch
  kDuration,
};

// How one value is stored.
struct Encoding {
  enum class Kind : std::uint8_t { kFloat, kSigned, kUnsigned };

  template <class T>
    requires std::is_arithmetic_v<T>
  static constexpr Encoding of() {
    if (std::is_floating_point_v<T>) return {Kind::kFloat, sizeof(T)};
    return {std::is_signed_v<T> ? Kind::kSigned : Kind::kUnsigned, sizeof(T)};
  }

  bool operator==(const Encoding&) const = default;

  Kind kind = Kind::kFloat;
  std::uint8_t bytes = sizeof(double);
  bool swapped = false;  // in the other byte order than this machine's
};

// One column of numbers, of any arithmetic type and stride.
class View {
 public:
  View() = default;

  // `stride` counts elements, and may be negative.
  template <class T>
    requires std::is_arithmetic_v<T>
  View(const T* data, std::size_t size, std::ptrdiff_t stride = 1)
      : View(data, size, stride * static_cast<std::ptrdiff_t>(sizeof(T)), Encoding::of<T>()) {}

  // A vector, array or span.
  template <std::ranges::contiguous_range Range>
    requires std::is_arithmetic_v<std::ranges::range_value_t<Range>>
  View(const Range& range) : View(std::ranges::data(range), std::ranges::size(range)) {}

  // Values that may be unaligned, such as one field of an array of records.
  View(const void* data, std::size_t size, std::ptrdiff_t byte_stride, Encoding encoding)
      : data_(static_cast<const std::byte*>(data)),
        size_(size),
        stride_(byte_stride),
        encoding_(encoding) {}

  // The same values, missing wherever `mask` is true. `stride` counts elements of the mask.
  [[nodiscard]] View masked(const bool* mask, std::ptrdiff_t stride = 1) const noexcept;

  // The same values as counts of a tick that lasts so many nanoseconds. The least 64-bit integer is
  // then a missing value.
  [[nodiscard]] View as(Quantity quantity, double tick_nanoseconds) const;

  // The first of many series, each so many bytes, and elements of any mask, after the one before.
  // Without this, all the series share the same values.
  [[nodiscard]] View repeated(std::ptrdiff_t byte_step,
                              std::ptrdiff_t mask_step = 0) const noexcept {
    View view = *this;
    view.series_step_ = byte_step;
    view.series_mask_step_ = mask_step;
    return view;
  }
  [[nodiscard]] bool is_shared() const noexcept {
    return series_step_ == 0 && series_mask_step_ == 0;
  }
  [[nodiscard]] View series(std::size_t index) const noexcept {
    View view = *this;
    view.data_ += static_cast<std::ptrdiff_t>(index) * series_step_;
    if (mask_ != nullptr) view.mask_ += static_cast<std::ptrdiff_t>(index) * series_mask_step_;
    return view;
  }

  // Transposed view: element k is row 0 of series k, and `series(i)` moves to row i.
  [[nodiscard]] View across(std::size_t count) const noexcept;
  [[nodiscard]] std::ptrdiff_t byte_stride() const noexcept { return stride_; }

  [[nodiscard]] View slice(std::size_t first, std::size_t count) const noexcept;

  // All the values of a matrix row after row, if they lie like that and are read alike.
  [[nodiscard]] static std::optional<View> flattened(std::span<const View> columns) noexcept;

  // A copy in `space`, which holds size()·(bytes + 1), with row i moved to row places[i].
  [[nodiscard]] View rearranged(std::span<const std::uint32_t> places, std::byte* space) const;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] Encoding encoding() const noexcept { return encoding_; }
  [[nodiscard]] Quantity quantity() const noexcept { return quantity_; }
  [[nodiscard]] double tick() const noexcept { return tick_; }

  // Copies `count` values from row `first`, with NaN for the missing ones. Times come in
  // nanoseconds.
  void read(std::size_t first, std::size_t count, double* out) const;

  // Whether `read` may have rounded these rows, given the largest magnitude that it wrote.
  [[nodiscard]] bool is_rounded(std::size_t first, std::size_t count,
                                double max_abs) const noexcept;

  // A view that reads (value − origin) / divisor, with the subtraction done before any rounding.
  [[nodiscard]] View shifted(double origin, double divisor = 1) const noexcept;

  // The values themselves if they are plain doubles, `step()` elements apart, else null.
  [[nodiscard]] const double* doubles() const noexcept;
  [[nodiscard]] std::ptrdiff_t step() const noexcept {
    return stride_ / std::ptrdiff_t{sizeof(double)};
  }
  [[nodiscard]] const double* contiguous() const noexcept {
    return step() == 1 ? doubles() : nullptr;
  }

 private:
  const std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::ptrdiff_t stride_ = 0;
  const bool* mask_ = nullptr;
  std::ptrdiff_t mask_stride_ = 0;
  std::ptrdiff_t series_step_ = 0;
  std::ptrdiff_t series_mask_step_ = 0;
  double tick_ = 1;
  double origin_ = 0;
  double divisor_ = 1;
  Encoding encoding_;
  Quantity quantity_ = Quantity::kNumber;
};

// The columns of x: one view, or one for each input.
class Inputs {
 public:
  template <std::convertible_to<View> Column>
  Inputs(const Column& column) : single_(column) {}

  Inputs(std::vector<View> columns) : several_(std::move(columns)), is_single_(false) {}

  // A vector of vectors, say, with one for each input.
  template <std::ranges::forward_range Table>
    requires std::convertible_to<std::ranges::range_reference_t<const Table>, View>
  Inputs(const Table& columns)
      : Inputs(std::vector<View>(std::ranges::begin(columns), std::ranges::end(columns))) {}

  // A dense matrix with one column for each input.
  template <class T>
  static Inputs row_major(const T* data, std::size_t rows, std::size_t columns) {
    return matrix(data, rows, columns, columns, 1);
  }

  template <class T>
  static Inputs column_major(const T* data, std::size_t rows, std::size_t columns) {
    return matrix(data, rows, columns, 1, rows);
  }

  [[nodiscard]] std::span<const View> columns() const noexcept {
    return is_single_ ? std::span<const View>(&single_, 1) : std::span<const View>(several_);
  }

 private:
  template <class T>
  static Inputs matrix(const T* data, std::size_t rows, std::size_t columns, std::size_t row_step,
                       std::size_t column_step) {
    std::vector<View> views;
    views.reserve(columns);
    for (std::size_t j = 0; j < columns; ++j) {
      views.emplace_back(data + j * column_step, rows, static_cast<std::ptrdiff_t>(row_step));
    }
    return {std::move(views)};
  }

  View single_;
  std::vector<View> several_;
  bool is_single_ = true;
};

}  // namespace leastwise
