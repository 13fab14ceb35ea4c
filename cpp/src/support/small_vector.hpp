#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

namespace leastwise::detail {

// A zeroed array that needs no allocation while it is short. Allocation is a tenth of a small fit.
template <class T>
class SmallVector : public std::span<T> {
 public:
  explicit SmallVector(std::size_t size)
      : heap_(size > kLocal ? std::make_unique<T[]>(size) : nullptr) {
    std::span<T>::operator=({size > kLocal ? heap_.get() : local_, size});
    std::ranges::fill(*this, T{});
  }

  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;

 private:
  static constexpr std::size_t kLocal = 24;

  T local_[kLocal];
  std::unique_ptr<T[]> heap_;
};

}  // namespace leastwise::detail
