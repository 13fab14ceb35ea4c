#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>

// The time of one call, from the best of several batches.
inline double microseconds_of(const std::function<void()>& job) {
  const auto batch = [&](std::size_t calls) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t call = 0; call < calls; ++call) job();
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    return time.count() / static_cast<double>(calls);
  };
  double best = batch(1);
  const auto calls = static_cast<std::size_t>(1 + 20e3 / (best + 0.1));
  for (int left = best > 3e5 ? 1 : 8; left > 0; --left) best = std::min(best, batch(calls));
  return best;
}
