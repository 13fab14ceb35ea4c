#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

namespace {

unsigned tests_run = 0;

struct Counter final : doctest::ConsoleReporter {
  using ConsoleReporter::ConsoleReporter;

  void test_run_end(const doctest::TestRunStats& stats) override {
    tests_run = stats.numTestCasesPassingFilters;
    ConsoleReporter::test_run_end(stats);
  }
};

}  // namespace

// By itself doctest would pass a run that finds no test.
int main(int argc, char** argv) {
  doctest::registerReporter<Counter>("counting", 1, true);
  doctest::Context context(argc, argv);
  context.addFilter("reporters", "counting");
  const int status = context.run();
  return tests_run == 0 ? 1 : status;
}
