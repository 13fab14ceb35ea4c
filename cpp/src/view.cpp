#include "leastwise/view.hpp"

#include <bit>
#include <cstdint>
#include <limits>

namespace leastwise {

const double* View::doubles() const noexcept {
  const bool aligned = std::bit_cast<std::uintptr_t>(data_) % alignof(double) == 0;
  const bool plain =
      is_double_ && stride_ % std::ptrdiff_t{sizeof(double)} == 0 && aligned && mask_ == nullptr;
  return plain ? reinterpret_cast<const double*>(data_) : nullptr;
}

void View::read(std::size_t first, std::size_t count, double* out) const {
  decoder_(data_ + static_cast<std::ptrdiff_t>(first) * stride_, stride_, count, out);
  if (mask_ == nullptr) return;
  for (std::size_t i = 0; i < count; ++i) {
    const bool missing = mask_[static_cast<std::ptrdiff_t>(first + i) * mask_stride_];
    out[i] = missing ? std::numeric_limits<double>::quiet_NaN() : out[i];
  }
}

}  // namespace leastwise
