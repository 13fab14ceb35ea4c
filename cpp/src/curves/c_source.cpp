// A curve as a C function. Each piece is a block that adds its value at t to y, where t is x less
// any origin. None of the user's text goes in, apart from the checked name.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <string>

#include "bases/fourier_basis.hpp"
#include "bases/newton_basis.hpp"
#include "bases/spline_basis.hpp"
#include "curves/c_name.hpp"
#include "curves/curve_state.hpp"
#include "curves/newton_algebra.hpp"
#include "curves/piecewise.hpp"
#include "leastwise/curve.hpp"
#include "leastwise/errors.hpp"
#include "support/format.hpp"

namespace leastwise {
namespace {

using namespace detail;

// The shortest that reads back as the same double.
std::string c_number(double value) {
  if (!std::isfinite(value)) throw InputError(text("the curve has a coefficient of ", value));
  char buffer[32];
  const std::string digits(buffer, std::to_chars(buffer, buffer + sizeof buffer, value).ptr);
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0" : "");
}

std::string c_plus(double value) { return (value < 0 ? " - " : " + ") + c_number(std::abs(value)); }

std::string c_array(const char* name, std::span<const double> values) {
  std::string source = text("    static const double ", name, "[] = {");
  for (std::size_t i = 0; i < values.size(); ++i)
    source += (i % 3 == 0 ? "\n        " : " ") + c_number(values[i]) + ",";
  return source + "\n    };\n";
}

// Chebyshev's points of the range, each as far as can be from those before it.
std::vector<double> spread_nodes(Range range, std::size_t count) {
  std::vector<double> nodes(count);
  for (std::size_t j = 0; j < count; ++j)
    nodes[j] =
        -std::cos(std::numbers::pi * (static_cast<double>(j) + 0.5) / static_cast<double>(count));
  std::vector<double> scores(count, 1.0);
  for (std::size_t j = 0; j + 1 < count; ++j) {
    const std::size_t next =
        j + 1 + kernel().leja_step({&nodes[j + 1], 1, nodes[j]}, &scores[j + 1], count - j - 1, 2);
    std::swap(nodes[j + 1], nodes[next]);
    std::swap(scores[j + 1], scores[next]);
  }
  for (double& node : nodes) node = range.min * (1 - node) / 2 + range.max * (1 + node) / 2;
  return nodes;
}

class SourceWriter {
 public:
  explicit SourceWriter(const CurveState& curve) : curve_(curve), unit_(curve.axis().unit) {}

  [[nodiscard]] std::string block(const Piece& piece) const {
    if (const auto* const waves = piece.as<FourierBasis>()) return fourier(*waves, piece.coef);
    if (piece.has_tails())
      return piecewise(piecewise_form(curve_.with({piece}, curve_.solution.y_exponent)));
    if (const auto* const splines = piece.as<SplineBasis>()) return spline(*splines, piece.coef);
    return polynomial(*piece.as<NewtonBasis>(), piece.coef);
  }

 private:
  // Powers about one centre would cancel in float64, so their nodes are spread over the range.
  [[nodiscard]] std::string polynomial(const NewtonBasis& basis,
                                       std::span<const DoubleDouble> coef) const {
    const NewtonForm form = basis.form();
    const std::size_t degree = form.degree;
    const std::size_t first = basis.is_full_polynomial() ? 0 : 1;
    std::vector<double> nodes(form.nodes, form.nodes + degree);
    std::vector<DoubleDouble> terms(coef.begin(), coef.end());
    if (degree > first + 3 && nodes[first] == nodes[first + 1]) {
      const Range range{curve_.solution.box[0].min * form.x_scale,
                        curve_.solution.box[0].max * form.x_scale};
      std::ranges::copy(spread_nodes(range, degree - first), &nodes[first]);
      const auto with_nodes = [&](const double* all) {
        return NewtonForm{degree - first, 1, all + first, form.scales + first};
      };
      terms =
          newton_rewritten(with_nodes(form.nodes), coef, with_nodes(nodes.data()), to_dd(1), {});
    }
    const std::vector<double> values = curve_.in_units(basis.with_constant(terms));
    std::string source = text("    double p = ", c_number(values[degree]), ";\n");
    for (std::size_t j = degree; j-- > 0;) {
      source +=
          text("    p = p * ((t", c_plus(-nodes[j] / form.x_scale / unit_), ") * ",
               c_number(form.scales[j] * form.x_scale * unit_), ")", c_plus(values[j]), ";\n");
    }
    return source + "    y += p;\n";
  }

  [[nodiscard]] std::string fourier(const FourierBasis& basis,
                                    std::span<const DoubleDouble> coef) const {
    const DoubleDouble period = basis.period() / to_dd(unit_);
    const std::string length = c_number(period.hi);
    std::string turns = text("rest / ", length);
    if (basis.phase().hi != 0) turns += c_plus(rounded(basis.phase()));
    if (period.lo != 0) turns += text(c_plus(-period.lo / period.hi / period.hi), " * t");
    return text(c_array("c", curve_.in_units(coef)), "    const double rest = fmod(t, ", length,
                ");\n", "    const double angle = ", c_number(kTwoPi.hi), " * (", turns, ");\n",
                "    for (int k = 1; k <= ", coef.size() / 2, "; ++k)\n",
                "      y += c[2 * k - 2] * sin(k * angle) + c[2 * k - 1] * cos(k * angle);\n");
  }

  [[nodiscard]] std::string piecewise(PiecewisePolynomial form) const {
    for (double& at : form.breaks) at /= unit_;
    return text(c_array("knots", form.breaks), c_array("c", form.coef),
                "    const long size = ", form.degree + 1,
                ";\n    long low = 0, high = ", form.breaks.size() - 1, ";\n",
                R"(    double p = 0.0;
    while (high - low > 1) {
      const long middle = (low + high) / 2;
      if (t < knots[middle]) high = middle; else low = middle;
    }
    for (long j = size - 1; j >= 0; --j) p = p * (t - knots[low]) + c[low * size + j];
    y += p;
)");
  }

  // De Boor's algorithm.
  [[nodiscard]] std::string spline(const SplineBasis& basis,
                                   std::span<const DoubleDouble> coef) const {
    const std::size_t degree = basis.degree();
    std::vector<double> knots(coef.size() + degree + 1);
    for (std::size_t i = 0; i < knots.size(); ++i) knots[i] = basis.knot(i) / unit_;
    // A time's end knots are rounded twice on the way to x, and must still count as inside.
    const double one_minus_h =
        unit_ == 1
            ? 0
            : 4 * kRoundoff *
                  (std::abs(curve_.axis().origin / unit_) + std::max(-knots.front(), knots.back()));
    return text(c_array("knots", knots), c_array("c", curve_.in_units(coef)),
                "    const int degree = ", degree, ";\n",
                "    int low = degree, high = ", coef.size(), ";\n", "    double d[", degree + 1,
                "];\n", "    if (!(t >= ", c_number(knots.front() - one_minus_h),
                " && t <= ", c_number(knots.back() + one_minus_h), ")) return NAN;\n",
                R"(    while (high - low > 1) {
      const int middle = (low + high) / 2;
      if (t < knots[middle]) high = middle; else low = middle;
    }
    for (int j = 0; j <= degree; ++j) d[j] = c[low - degree + j];
    for (int r = 1; r <= degree; ++r) {
      for (int j = degree; j >= r; --j) {
        const double left = knots[low - degree + j], right = knots[low + 1 + j - r];
        d[j] = d[j - 1] + (t - left) / (right - left) * (d[j] - d[j - 1]);
      }
    }
    y += d[degree];
)");
  }

  const CurveState& curve_;
  double unit_;
};

}  // namespace

std::string Curve::to_c(std::string_view name) const {
  check_c_name(name);
  state_->require_pieces("export");
  const Axis axis = state_->axis();
  std::string source = text("/* Fitted for x from ", c_number(axis.to_user(state_->range.min)),
                            " to ", c_number(axis.to_user(state_->range.max)));
  if (axis.quantity != Quantity::kNumber) {
    source += text(", in units of ", axis.unit / 1e9, " s",
                   axis.quantity == Quantity::kTime ? " since 1970-01-01 UTC" : "");
  }
  source += ". Compile without -ffast-math. */\n";
  if (!std::ranges::all_of(state_->pieces, &Piece::as<NewtonBasis>))
    source += "#include <math.h>\n";
  const DoubleDouble origin = to_dd(axis.origin) / to_dd(axis.unit);
  const std::string t =
      origin.hi == 0 ? "x" : text("(x", c_plus(-origin.hi), ")", c_plus(-origin.lo));
  source += text("double ", name, "(double x) {\n  const double t = ", t, ";\n  double y = 0.0;\n");
  const SourceWriter writer(*state_);
  for (const Piece& piece : state_->pieces) source += "  {\n" + writer.block(piece) + "  }\n";
  if (state_->solution.terms() == 1) source += "  (void)t;\n";
  return source + "  return y;\n}\n";
}

}  // namespace leastwise
