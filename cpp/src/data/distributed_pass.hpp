// One pass of a relay: replayed if it is finished, else run or merged and then thrown.
#pragma once

#include <string>

#include "kernels/kernel_table.hpp"
#include "leastwise/errors.hpp"
#include "leastwise/relay.hpp"
#include "support/archive.hpp"

namespace leastwise::detail {

template <class Make, class Run>
auto relay_pass(Relay& relay, const Make& make, const Run& run) {
  // Each process repeats the solves between passes, and must get the same bits.
  std::string our_kernel = kernel().name;
  const auto load = [&](const std::string& bytes) {
    Archive archive(bytes);
    std::string their_kernel;
    archive(their_kernel);
    if (their_kernel != our_kernel) {
      throw InputError("the processes of one fit run different kernels, " + our_kernel + " and " +
                       their_kernel + "; set LEASTWISE_KERNEL to the narrower in all of them");
    }
    auto reducer = make();
    archive(reducer);
    archive.require_end();
    return reducer;
  };
  if (relay.replayed < relay.finished.size()) return load(relay.finished[relay.replayed++]);
  auto reducer = relay.parts.empty() ? run() : load(relay.parts[0]);
  for (std::size_t i = 1; i < relay.parts.size(); ++i) reducer.merge(load(relay.parts[i]));
  Archive archive;
  archive(our_kernel, reducer);
  throw PassSummary(std::move(archive.bytes()));
}

}  // namespace leastwise::detail
