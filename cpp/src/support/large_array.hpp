// Room in large pages, which are far quicker to fault in and to reach at random.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace leastwise::detail {

inline void ask_for_large_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kPage = 4096;
  if (bytes >= 512 * kPage && std::align(kPage, kPage, start, bytes))
    madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

template <class T>
std::vector<T> large_vector(std::size_t size) {
  std::vector<T> values;
  values.reserve(size);
  ask_for_large_pages(values.data(), size * sizeof(T));
  values.resize(size);
  return values;
}

// Uninitialised, so that the threads which fill it also fault its pages in.
template <class T>
class LargeArray : public std::span<T> {
 public:
  explicit LargeArray(std::size_t size) : storage_(std::make_unique_for_overwrite<T[]>(size)) {
    std::span<T>::operator=({storage_.get(), size});
    ask_for_large_pages(storage_.get(), size * sizeof(T));
  }

 private:
  std::unique_ptr<T[]> storage_;
};

}  // namespace leastwise::detail
