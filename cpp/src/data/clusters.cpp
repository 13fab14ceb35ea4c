#include "data/clusters.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "data/distributed_pass.hpp"
#include "leastwise/grouping.hpp"
#include "support/format.hpp"

namespace leastwise::detail {

Clusters::Clusters(const View& numbers, const Rows& rows)
    : numbers_(numbers.size()), first_row_(rows.first_row) {
  std::array<double, 1024> values{};
  std::int32_t greatest = -1;
  for (std::size_t first = 0; first < numbers_.size(); first += values.size()) {
    const std::size_t count = std::min(values.size(), numbers_.size() - first);
    numbers.read(first, count, values.data());
    for (std::size_t i = 0; i < count; ++i) {
      const auto number =
          static_cast<std::int32_t>(values[i] >= 0 && values[i] < 0x1p31 ? values[i] : -1);
      if ((number < 0 || number != values[i]) && !std::isnan(values[i]))
        throw InputError(text("clusters are numbered from 0, but row ", first_row_ + first + i,
                              " has ", values[i]));
      numbers_[first + i] = number;
      greatest = std::max(greatest, number);
    }
  }
  struct Limit {
    void merge(const Limit& other) { value = std::max(value, other.value); }
    void serialize(Archive& archive) { archive(value); }

    std::size_t value;
  };
  limit_ = static_cast<std::size_t>(std::int64_t{greatest} + 1);
  if (rows.relay != nullptr) {
    limit_ = relay_pass(*rows.relay, [] { return Limit{0}; }, [&] { return Limit{limit_}; }).value;
  } else if (limit_ > 2 * numbers_.size()) {  // as in one fit of many
    const std::vector<std::int32_t> sparse = numbers_;
    Grouping grouping;
    grouping.add(sparse.data(), sizeof(std::int32_t), sizeof(std::int32_t), numbers_);
    for (std::size_t i = 0; i < sparse.size(); ++i) numbers_[i] = sparse[i] < 0 ? -1 : numbers_[i];
    limit_ = grouping.size();
  }
}

void Clusters::throw_missing(std::size_t row) {
  throw InputError(text("cluster has a missing value at row ", row));
}

}  // namespace leastwise::detail
