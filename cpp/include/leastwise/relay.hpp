// Runs `fit` or a scoring call on rows that are spread over several processes, with the passes and
// the accuracy of a call on all the rows at once.
//
// Every process repeats the same call with the summaries of the passes that are finished. At the
// first unfinished one, the call throws the summary of its own rows, or that of other summaries
// merged. Once all the parts are merged that pass is finished too. Where none is left, the call
// returns. All processes must run the same release and the same kernel.
#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace leastwise {

struct Relay {
  std::vector<std::string> finished = {};
  std::vector<std::string> parts = {};  // to merge, in row order, in place of reading rows
  std::size_t first_row = 0;            // where the caller's rows stand among all of them
  std::size_t replayed = 0;             // counted by the call, so one Relay serves one call
};

struct PassSummary : std::exception {
  explicit PassSummary(std::string summary) : bytes(std::move(summary)) {}

  std::string bytes;
};

}  // namespace leastwise
