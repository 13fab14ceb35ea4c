// The reader of saved state, on files that Python saved and on forgeries of them.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <leastwise/leastwise.hpp>
#include <limits>
#include <random>
#include <sstream>

#include "check.hpp"
#include "support/envelope.hpp"

namespace {

using namespace leastwise;

constexpr std::array kCases{"sums", "times", "surface"};

std::string saved(const std::string& name, const std::string& kind) {
  std::ostringstream bytes;
  bytes << std::ifstream(SAVED_DIR "/v1-" + name + "." + kind, std::ios::binary).rdbuf();
  return bytes.str();
}

std::optional<Model> model_for(const std::string& name) {
  if (name != "surface") return std::nullopt;
  return Polynomial::tensor({2, 1}) +
         Function("maximum", [](std::span<const double* const> x, std::span<double> out) {
           for (std::size_t i = 0; i < out.size(); ++i) out[i] = std::max(x[0][i], x[1][i]);
         });
}

TEST_CASE("version 1 opens") {
  for (const char* name : kCases) {
    const Fit fit = Fit::from_bytes(saved(name, "fit"), model_for(name));
    const Fit streamed = Accumulator::from_bytes(saved(name, "accumulator"), model_for(name)).fit();
    REQUIRE_UNARY(fit.n() == 40 && streamed.n() == 40);
    for (std::size_t j = 0; j < fit.coef().size(); ++j)
      REQUIRE(check::close(streamed.coef()[j], fit.coef()[j], 1e-10));
    REQUIRE_UNARY(check::throws<FormatError>(
        "not a fit", [&] { return Fit::from_bytes(saved(name, "accumulator")); }));
  }
}

// Changes a few words or bytes, and then mends the checksum so that the reader goes on.
std::string forged(std::string bytes, std::mt19937_64& random) {
  using Limits = std::numeric_limits<double>;
  constexpr std::array kDoubles{
      0.0,    -1.0, Limits::max(), Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN(),
      1e-300, 1e300};
  bytes.resize(bytes.size() - 4);
  for (std::uint64_t changes = 1 + random() % 3; changes > 0; --changes) {
    std::size_t at = 16 + random() % (bytes.size() - 24);
    // Words follow the start, and after a name they follow the end.
    at -= random() % 2 == 0 ? at % 8 : (at + 8 - bytes.size() % 8) % 8;
    const std::array words{random(), random() % 5, random() % 2000 - 1000,
                           std::uint64_t{1} << random() % 64,
                           std::bit_cast<std::uint64_t>(kDoubles.at(random() % kDoubles.size()))};
    const auto word = std::bit_cast<std::array<char, 8>>(words.at(random() % words.size()));
    if (const std::uint64_t how = random() % 16; how == 0) {
      bytes.erase(at, 8);
    } else if (how == 1) {
      char& byte = bytes[at + random() % 8];
      byte = static_cast<char>(static_cast<unsigned>(byte) ^ 1U << random() % 8);
    } else {
      bytes.replace(at, how == 2 ? 0 : 8, word.data(), 8);
    }
  }
  detail::Archive archive;
  archive.bytes() = std::move(bytes);
  return detail::seal(std::move(archive));
}

Inputs middle_of(const Fit& fit, std::vector<double>& point) {
  point.clear();
  for (std::size_t i = 0; i < fit.inputs(); ++i)
    point.push_back(fit.range(i).first / 2 + fit.range(i).second / 2);
  return Inputs::row_major(point.data(), 1, point.size());
}

void use(const Fit& fit) {
  std::vector<double> point;
  const Inputs x = middle_of(fit, point);
  std::array<double, 1> out{};
  REQUIRE(fit.cov().size() == fit.names().size() * fit.coef_about(point).size());
  REQUIRE_UNARY(fit.digits() >= 0 && fit.digits() <= 16);
  point[0] *= 1 + 1e-7;
  fit.evaluate(x, out);
  fit.standard_errors(x, out);
}

void use(Accumulator stream) {
  REQUIRE(!stream.normal_equations().right.empty());
  stream.merge(stream);
  const Fit fit = stream.fit();
  std::vector<double> point;
  const std::array one{1.0};
  Options options;
  if (fit.weighting() == Weighting::kSigma) options.sigma = one;
  stream.update(middle_of(fit, point), one, options);
  use(stream.fit());
}

// Nothing but an InputError may come of it. LEASTWISE_FUZZ_RUNS makes the run longer.
TEST_CASE("forged bytes never crash") {
  const char* const setting = std::getenv("LEASTWISE_FUZZ_RUNS");
  const std::uint64_t runs = setting == nullptr ? 2000 : std::strtoull(setting, nullptr, 10);
  for (const char* name : kCases) {
    for (const bool is_fit : {false, true}) {
      const std::string original = saved(name, is_fit ? "fit" : "accumulator");
      const std::string current =
          is_fit ? Fit::from_bytes(original, model_for(name)).to_bytes()
                 : Accumulator::from_bytes(original, model_for(name)).to_bytes();
      std::mt19937_64 random(original.size());
      std::uint64_t refused = 0;
      for (std::uint64_t run = 0; run < runs; ++run) {
        const std::string bytes = forged(run % 2 == 0 ? original : current, random);
        try {
          is_fit ? use(Fit::from_bytes(bytes, model_for(name)))
                 : use(Accumulator::from_bytes(bytes, model_for(name)));
        } catch (const InputError&) {
          ++refused;
        }
      }
      REQUIRE_UNARY(refused > runs / 10 && refused < runs);
    }
  }
}

TEST_CASE("forged smooths never crash") {
  const std::vector<double> x{0, 1, 2.5, 3, 5, 6, 8, 9};
  const std::vector<double> y{1, 3, 2, 5, 4, 7, 9, 8};
  for (const Model& model : {Model(Smooth()), Polynomial(1) + Model(Smooth(Spline({0, 4, 9})))}) {
    const std::string original = fit(x, y, model).to_bytes();
    std::mt19937_64 random(original.size());
    int refused = 0;
    for (int run = 0; run < 2000; ++run) {
      try {
        const Fit opened = Fit::from_bytes(forged(original, random));
        static_cast<void>(opened.smooths());
        use(opened);
      } catch (const InputError&) {
        ++refused;
      }
    }
    REQUIRE_UNARY(refused > 200 && refused < 2000);
  }
}

}  // namespace
