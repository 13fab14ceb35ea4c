#pragma once

#include <string>
#include <vector>

namespace leastwise {

struct BuildInfo {
  std::string version;
  std::string compiler;
  std::string eigen;
  std::string kernel;                // the one in use
  std::vector<std::string> kernels;  // all that this processor runs, narrowest first
  unsigned threads;                  // what `threads = 0` stands for
};

[[nodiscard]] BuildInfo build_info();

}  // namespace leastwise
