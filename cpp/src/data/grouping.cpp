// A hash table with open addressing, kept under a quarter full while it is small enough for the
// cache.
#include "leastwise/grouping.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "leastwise/errors.hpp"
#include "support/large_array.hpp"

namespace leastwise {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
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
    for (const Slot& slot : std::exchange(slots_, detail::large_vector<Slot>(4 * slots_.size()))) {
      if (slot.number >= 0) place(slot);
    }
  }
  const auto number = static_cast<std::int32_t>(size());
  bytes_.insert(bytes_.end(), key.begin(), key.end());
  ends_.push_back(bytes_.size());
  place({tag, number});
  return number;
}

// The slots of a batch are fetched together, since a large table misses the cache on every key.
template <class Key, class Tag>
void Grouping::number_each(std::span<std::int32_t> numbers, bool may_collide, const Key& key_at,
                           const Tag& tag_of) {
  std::array<std::uint64_t, 64> tags{};
  for (std::size_t first = 0; first < numbers.size(); first += tags.size()) {
    const std::size_t count = std::min(tags.size(), numbers.size() - first);
    for (std::size_t k = 0; k < count; ++k) {
      tags[k] = tag_of(key_at(first + k));
      __builtin_prefetch(&slots_[home_of(tags[k])]);
    }
    for (std::size_t k = 0; k < count; ++k) {
      const std::string_view own = key_at(first + k);
      const auto matches = [&](const Slot& slot) {
        return slot.tag == tags[k] && (!may_collide || tags[k] < kIsHashed ||
                                       key(static_cast<std::size_t>(slot.number)) == own);
      };
      std::size_t at = home_of(tags[k]);
      while (slots_[at].number >= 0 && !matches(slots_[at])) at = (at + 1) & (slots_.size() - 1);
      const std::int32_t known = slots_[at].number;
      numbers[first + k] = own.data() == nullptr ? -1 : known >= 0 ? known : insert(own, tags[k]);
    }
  }
}

template <class Word>
void Grouping::add_words(const char* keys, std::ptrdiff_t stride, std::span<std::int32_t> numbers) {
  number_each(
      numbers, false,
      [=](std::size_t row) {
        return std::string_view(keys + static_cast<std::ptrdiff_t>(row) * stride, sizeof(Word));
      },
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
