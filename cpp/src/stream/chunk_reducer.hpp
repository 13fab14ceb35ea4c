// Gives a chunk of rows to a stream's summary, wholly or not at all.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "stream/summary.hpp"

namespace leastwise::detail {

// It serves one summary, and keeps its working space so that updates need not allocate.
class ChunkReducer {
 public:
  void add(const Rows& given, StreamSummary& summary, const Execution& execution);

 private:
  std::shared_ptr<std::vector<View>> views_ = std::make_shared<std::vector<View>>();
  ThreadPool pool_;
  BlockReader reader_;
  std::optional<StreamSummary> chunk_;
  std::optional<StreamSummary> part_;
};

}  // namespace leastwise::detail
