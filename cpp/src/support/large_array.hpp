#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <span>

namespace leastwise::detail {

// Uninitialised, so that the threads which fill it also fault its pages in, and in large pages.
template <class T>
class LargeArray : public std::span<T> {
 public:
  explicit LargeArray(std::size_t size) : storage_(std::make_unique_for_overwrite<T[]>(size)) {
    std::span<T>::operator=({storage_.get(), size});
#ifdef MADV_HUGEPAGE
    constexpr std::size_t kPage = 4096;
    void* start = storage_.get();
    std::size_t bytes = size * sizeof(T);
    if (bytes >= 512 * kPage && std::align(kPage, kPage, start, bytes))
      madvise(start, bytes, MADV_HUGEPAGE);
#endif
  }

 private:
  std::unique_ptr<T[]> storage_;
};

}  // namespace leastwise::detail
