// Turns keys into the numbers that categories, clusters, absorbed effects and groups take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "leastwise/options.hpp"

namespace leastwise {

// Numbers distinct keys from zero, in the order in which they first come. Keys are equal if their
// bytes are. Give one Grouping keys of one kind; they may come in several chunks.
class Grouping {
 public:
  // Keys of `width` bytes each, `stride` bytes apart.
  void add(const void* keys, std::ptrdiff_t stride, std::size_t width,
           std::span<std::int32_t> numbers);

  // A key whose data is null is missing, and gets −1.
  void add(std::span<const std::string_view> keys, std::span<std::int32_t> numbers);

  // Lets several threads number the keys, with the same result as one. `add_part` adds those from
  // row `first` on to the grouping that it is given, and may be asked for a row twice.
  using AddPart =
      std::function<void(Grouping& grouping, std::size_t first, std::span<std::int32_t> numbers)>;
  void add_in_parts(std::span<std::int32_t> numbers, const AddPart& add_part,
                    const Execution& execution);

  [[nodiscard]] std::size_t size() const noexcept { return ends_.size(); }
  [[nodiscard]] std::string_view key(std::size_t number) const noexcept;

 private:
  struct Slot {
    std::uint64_t tag = 0;
    std::int32_t number = -1;
  };

  // A short key is its own tag. For others, equal tags still call for a look at the bytes.
  template <class Key, class Tag>
  void number_each(std::span<std::int32_t> numbers, bool may_collide, const Key& key_at,
                   const Tag& tag_of);
  template <class Word>
  void add_words(const char* keys, std::ptrdiff_t stride, std::span<std::int32_t> numbers);
  [[nodiscard]] std::int32_t number_of(std::string_view own, std::uint64_t tag, bool may_collide);
  std::int32_t insert(std::string_view key, std::uint64_t tag);
  [[nodiscard]] std::size_t home_of(std::uint64_t tag) const noexcept;

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  std::vector<char> bytes_;
  std::vector<std::size_t> ends_;
  std::vector<std::int32_t> direct_;  // the number of each small integer, or −1
  bool is_frozen_ = false;            // while threads share it
};

// Sets out[i] to places[numbers[i]], or to −1 for a number that has no place. They may be one
// array.
void renumber(std::span<const std::int32_t> numbers, std::span<const std::int32_t> places,
              std::span<std::int32_t> out, const Execution& execution = {});

}  // namespace leastwise
