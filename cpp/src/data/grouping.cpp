// A hash table with open addressing, kept under a quarter full while it is small enough for the
// cache.
#include "leastwise/grouping.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "leastwise/errors.hpp"
#include "support/large_array.hpp"
#include "support/parallel_for.hpp"

namespace leastwise {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
constexpr std::int32_t kUnknown = -2;  // the number of a new key, while the table is frozen
constexpr std::uint64_t kIsHashed = std::uint64_t{1} << 63U;

template <class Word>
std::uint64_t word_at(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// Up to seven bytes and their count fit in a tag, whose top bit is then clear.
std::uint64_t tag_of_text(std::string_view key) {
  const std::size_t size = key.size();
  const char* const bytes = key.data();
  if (size >= 8) {
    std::uint64_t hash = size;
    for (std::size_t at = 0; at < size; at += 8) {
      hash = (hash ^ word_at<std::uint64_t>(bytes + std::min(at, size - 8))) * kGoldenRatio;
      hash ^= hash >> 29U;
    }
    return hash | kIsHashed;
  }
  std::uint64_t packed = 0;
  if (size >= 4) {
    packed = word_at<std::uint32_t>(bytes) | word_at<std::uint32_t>(bytes + size - 4)
                                                 << (8 * (size - 4));
  } else {
    for (std::size_t k = 0; k < size; ++k) packed |= word_at<std::uint8_t>(bytes + k) << (8 * k);
  }
  return packed | std::uint64_t{size} << 56U;
}

// Of keys that have eight bytes or more. Unlike memcmp, it lets the fetches of many keys overlap.
bool are_long_keys_equal(std::string_view first, std::string_view second) {
  const std::size_t size = first.size();
  if (size != second.size()) return false;
  std::uint64_t differences = 0;
  for (std::size_t at = 0; at < size; at += 8) {
    const std::size_t start = std::min(at, size - 8);
    differences |= word_at<std::uint64_t>(&first[start]) ^ word_at<std::uint64_t>(&second[start]);
  }
  return differences == 0;
}

}  // namespace

std::string_view Grouping::key(std::size_t number) const noexcept {
  const std::size_t start = number == 0 ? 0 : ends_[number - 1];
  return {bytes_.data() + start, ends_[number] - start};
}

std::size_t Grouping::home_of(std::uint64_t tag) const noexcept {
  const std::uint64_t mixed = tag * kGoldenRatio;
  return static_cast<std::size_t>(((mixed ^ mixed >> 32U) * kGoldenRatio) >> 32U) &
         (slots_.size() - 1);
}

std::int32_t Grouping::insert(std::string_view key, std::uint64_t tag) {
  if (size() >= 1U << 30U) throw InputError("the keys are above the limit of 1e9 distinct ones");
  const auto place = [&](const Slot& slot) {
    std::size_t at = home_of(slot.tag);
    while (slots_[at].number >= 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  };
  if (size() * (size() < 65536 ? 4 : 2) >= slots_.size()) {
    for (const Slot& slot : std::exchange(slots_, detail::large_vector<Slot>(2 * slots_.size()))) {
      if (slot.number >= 0) place(slot);
    }
  }
  const auto number = static_cast<std::int32_t>(size());
  bytes_.insert(bytes_.end(), key.begin(), key.end());
  ends_.push_back(bytes_.size());
  place({tag, number});
  return number;
}

std::int32_t Grouping::number_of(std::string_view own, std::uint64_t tag, bool may_collide) {
  for (std::size_t at = home_of(tag); slots_[at].number >= 0; at = (at + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[at];
    if (slot.tag == tag &&
        (!may_collide || tag < kIsHashed || key(static_cast<std::size_t>(slot.number)) == own))
      return slot.number;
  }
  return is_frozen_ ? kUnknown : insert(own, tag);
}

// A batch's slots are fetched together, since a large table misses the cache on every key. Most
// keys are in their first slot, and are taken from it without a branch. The others are listed for
// later.
template <class Key, class Tag>
void Grouping::number_each(std::span<std::int32_t> numbers, bool may_collide, const Key& key_at,
                           const Tag& tag_of) {
  constexpr std::size_t kBatch = 128;
  std::array<std::uint64_t, kBatch> tags{};
  std::array<const Slot*, kBatch> homes{};
  std::array<std::uint32_t, kBatch> others{};
  for (std::size_t first = 0; first < numbers.size(); first += kBatch) {
    const std::size_t count = std::min(kBatch, numbers.size() - first);
    for (std::size_t k = 0; k < count; ++k) {
      homes[k] = &slots_[home_of(tags[k] = tag_of(key_at(first + k)))];
      __builtin_prefetch(homes[k]);
    }
    std::size_t left = 0;
    for (std::uint32_t k = 0; k < count; ++k) {
      const Slot slot = *homes[k];
      numbers[first + k] = slot.number;
      others[left] = k;
      if (may_collide && slot.number >= 0)
        __builtin_prefetch(&ends_[static_cast<std::size_t>(slot.number)]);
      const bool needs_look =
          may_collide && (tags[k] >= kIsHashed || key_at(first + k).data() == nullptr);
      left += static_cast<std::size_t>(slot.tag != tags[k]) |
              static_cast<std::size_t>(slot.number < 0) | static_cast<std::size_t>(needs_look);
    }
    for (std::size_t k = 0; may_collide && left > kBatch / 2 && k < count; ++k) {
      if (numbers[first + k] >= 0)
        __builtin_prefetch(key(static_cast<std::size_t>(numbers[first + k])).data());
    }
    for (const std::uint32_t k : std::span(others).first(left)) {
      const std::string_view own = key_at(first + k);
      if (may_collide && tags[k] >= kIsHashed && numbers[first + k] >= 0 &&
          are_long_keys_equal(own, key(static_cast<std::size_t>(numbers[first + k]))))
        continue;
      numbers[first + k] = own.data() == nullptr ? -1 : number_of(own, tags[k], may_collide);
    }
  }
}

// Threads share the table, and only look keys up in it. The rows whose keys are new are then added
// in order. That pays once a sample of the later rows has few such keys.
void Grouping::add_in_parts(std::span<std::int32_t> numbers, const AddPart& add_part,
                            const Execution& execution) {
  constexpr std::size_t kRunRows = 32768;
  constexpr std::size_t kSampleRows = 256;
  detail::ParallelFor runner(execution);
  const auto look_up = [&](const std::function<void()>& work) {
    is_frozen_ = true;
    try {
      work();
    } catch (...) {
      is_frozen_ = false;
      throw;
    }
    is_frozen_ = false;
  };
  const auto partition_from = [&](std::size_t start) {
    return detail::Partition::of(numbers.size() - start, 1, 3, kRunRows);
  };
  std::size_t start = 0;
  for (bool knows_most = false; !knows_most;) {
    runner.check_cancelled();
    const std::size_t count = std::min(kRunRows, numbers.size() - start);
    add_part(*this, start, numbers.subspan(start, count));
    start += count;
    if (start == numbers.size()) return;
    if (runner.threads_for(partition_from(start)) == 1) continue;
    const std::size_t middle = (start + numbers.size()) / 2;
    const std::span sample = numbers.subspan(middle, kSampleRows);
    look_up([&] { add_part(*this, middle, sample); });
    knows_most = std::ranges::count(sample, kUnknown) <= 1;
  }
  const detail::Partition partition = partition_from(start);
  std::vector<std::vector<std::size_t>> unknown(partition.parts);
  look_up([&] {
    runner.run(partition, [&](std::size_t part, std::size_t first, std::size_t end) {
      for (first += start, end += start; first < end; first += kSampleRows * 16) {
        const std::span some = numbers.subspan(first, std::min(kSampleRows * 16, end - first));
        add_part(*this, first, some);
        std::int32_t signs = 0;
        for (const std::int32_t number : some) signs |= number;
        for (std::size_t i = 0; signs < 0 && i < some.size(); ++i) {
          if (some[i] == kUnknown) unknown[part].push_back(first + i);
        }
      }
    });
  });
  for (const std::vector<std::size_t>& rows : unknown) {
    runner.check_cancelled();
    for (std::size_t k = 0, last = 0; k < rows.size(); k = ++last) {
      while (last + 1 < rows.size() && rows[last + 1] - rows[last] < 16) ++last;
      add_part(*this, rows[k], numbers.subspan(rows[k], rows[last] + 1 - rows[k]));
    }
  }
}

void renumber(std::span<const std::int32_t> numbers, std::span<const std::int32_t> places,
              std::span<std::int32_t> out, const Execution& execution) {
  if (out.size() != numbers.size()) throw InputError("renumbering needs room for each number");
  detail::ParallelFor(execution).run(detail::Partition::of(numbers.size(), 1024, 0.5),
                                     [&](std::size_t, std::size_t first, std::size_t end) {
                                       for (std::size_t i = first; i < end; ++i) {
                                         const auto number = static_cast<std::uint32_t>(numbers[i]);
                                         out[i] = number < places.size() ? places[number] : -1;
                                       }
                                     });
}

// Small integers index their numbers directly, in a table that is far likelier to be in the cache.
// The hash table has them too, and takes over at the first large one.
template <class Word>
void Grouping::add_words(const char* keys, std::ptrdiff_t stride, std::span<std::int32_t> numbers) {
  constexpr std::size_t kMostDirect = 262144;
  const auto at = [=](std::size_t row) { return keys + static_cast<std::ptrdiff_t>(row) * stride; };
  std::size_t done = 0;
  for (; done < numbers.size(); ++done) {
    const std::span<const std::int32_t> direct = direct_;
    std::uint64_t word = 0;
    for (; done < numbers.size(); ++done) {
      word = word_at<Word>(at(done));
      if (word >= direct.size() || direct[word] < 0) break;
      numbers[done] = direct[word];
    }
    if (done == numbers.size() || word >= kMostDirect) break;
    numbers[done] = number_of({at(done), sizeof(Word)}, word, false);
    if (is_frozen_) continue;
    if (word >= direct_.size()) direct_.resize(std::bit_ceil(word + 1), -1);
    direct_[word] = numbers[done];
  }
  number_each(
      numbers.subspan(done), false,
      [=](std::size_t row) { return std::string_view(at(done + row), sizeof(Word)); },
      [](std::string_view own) { return word_at<Word>(&own.front()); });
}

void Grouping::add(const void* keys, std::ptrdiff_t stride, std::size_t width,
                   std::span<std::int32_t> numbers) {
  const auto* const bytes = static_cast<const char*>(keys);
  if (width == 8) return add_words<std::uint64_t>(bytes, stride, numbers);
  if (width == 4) return add_words<std::uint32_t>(bytes, stride, numbers);
  number_each(
      numbers, true,
      [=](std::size_t row) {
        return std::string_view(bytes + static_cast<std::ptrdiff_t>(row) * stride, width);
      },
      [](std::string_view own) { return tag_of_text(own); });
}

void Grouping::add(std::span<const std::string_view> keys, std::span<std::int32_t> numbers) {
  if (keys.size() != numbers.size())
    throw InputError("a grouping needs room for one number for each key");
  number_each(
      numbers, true, [=](std::size_t row) { return keys[row]; },
      [](std::string_view own) { return tag_of_text(own); });
}

}  // namespace leastwise
