#include <array>
#include <cstdint>
#include <leastwise/leastwise.hpp>
#include <thread>
#include <vector>

#include "check.hpp"

namespace {

using namespace leastwise;

// The line 5 + 3x on x = 0, 1, 2, ..., with residuals that are orthogonal to every parabola.
struct Line {
  explicit Line(std::size_t rows) {
    constexpr std::array kThirdDifference{1, -3, 3, -1};
    for (std::size_t i = 0; i < rows; ++i) {
      x.push_back(static_cast<std::int64_t>(i));
      y.push_back(5 + 3 * static_cast<double>(i) + kThirdDifference.at(i % 4));
    }
  }

  std::vector<std::int64_t> x;
  std::vector<double> y;
};

std::vector<Model> lines() {
  return {Polynomial(1), Polynomial(0) + Function("x", [](double x) { return x; }),
          Spline({0, 1e6}, 1), Polynomial(0) + Polynomial(1, false)};
}

TEST_CASE("a warm update allocates nothing") {
  const Line data(200'000);
  for (const Model& model : lines()) {
    for (const bool timed : {false, true}) {
      Accumulator stream(model, {.time_unit = 1e3});
      const auto update = [&] {
        for (const std::size_t rows : {200'000U, 1U, 700U, 5000U}) {
          const View x(data.x.data(), rows);
          const View y(data.y.data(), rows);
          stream.update(timed ? x.as(Quantity::kTime, 1e3) : x, y);
          stream.update(timed ? x.as(Quantity::kTime, 1e3) : x, y, {.weights = y});
        }
      };
      update();
      update();
      const std::size_t before = check::allocations();
      update();
      REQUIRE(check::allocations() == before);
    }
  }
}

TEST_CASE("threads share a stream") {
  const Line data(400'000);
  for (const Model& model : lines()) {
    Accumulator stream(model);
    std::vector<std::thread> threads;
    for (std::size_t first = 0; first < data.x.size(); first += 100'000) {
      threads.emplace_back([&, first] {
        stream.update(static_cast<double>(data.x[first]), data.y[first]);
        stream.update(View(&data.x[first + 1], 99'999), View(&data.y[first + 1], 99'999),
                      {.execution = {.threads = 3}});
        static_cast<void>(stream.to_bytes());
      });
    }
    for (std::thread& thread : threads) thread.join();
    REQUIRE(stream.n() == 400'000);
    REQUIRE(check::close(stream.fit()(1000), 3005, 1e-11));
    REQUIRE(check::close(stream.fit().rss(), 2e6, 1e-9));
  }
}

TEST_CASE("a cancelled update changes nothing") {
  const Line data(100'000);
  Accumulator stream(Polynomial(2));
  stream.update(data.x, data.y);
  const std::string before = stream.to_bytes();
  REQUIRE_UNARY(check::throws<std::runtime_error>("stop", [&] {
    stream.update(data.x, data.y,
                  {.execution = {.poll = [] { throw std::runtime_error("stop"); }}});
  }));
  REQUIRE(stream.to_bytes() == before);
  REQUIRE_UNARY(check::throws<InputError>("different models",
                                          [&] { stream.merge(Accumulator(Polynomial(1))); }));
  REQUIRE((stream + stream).fit(1).coef() == std::vector{5.0, 3.0});
}

}  // namespace
