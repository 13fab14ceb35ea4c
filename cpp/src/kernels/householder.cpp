// Householder QR of [R; block], one panel of columns at a time (Demmel, Grigori, Hoemmen and
// Langou, 2012, sequential TSQR).
//
// R is zero below each panel's own rows, so only those rows take part. They are copied into the
// headroom above the block, which lets Eigen see one dense matrix. This is the only file that
// includes Eigen; it uses Eigen::internal because the public class fixes the panel width at 48.
#include "householder.hpp"

#include <Eigen/Core>
#include <Eigen/Householder>
#include <Eigen/QR>

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {
namespace {

using Eigen::Index;
using MatrixMap = Eigen::Map<Eigen::MatrixXd, 0, Eigen::OuterStride<>>;
using Reflectors = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kHeadroom, 1>;

// Measured: narrow matrices gain nothing from blocking, and wide ones want wide panels.
Index panel_width(Index columns) {
  if (columns <= 20) return columns;
  if (columns <= 64) return 8;
  return columns <= 400 ? 16 : static_cast<Index>(kHeadroom);
}

}  // namespace

void householder_update(double* r, std::size_t columns, double* block, std::size_t rows,
                        std::size_t stride) {
  const auto size = static_cast<Index>(columns);
  const Index panel = panel_width(size);
  const auto head = static_cast<Index>(round_up(static_cast<std::size_t>(panel), kMaxLanes));
  MatrixMap triangle(r, size, size, Eigen::OuterStride<>(size));
  MatrixMap stack(block - head, head + static_cast<Index>(rows), size,
                  Eigen::OuterStride<>(static_cast<Index>(stride)));
  double scratch[kHeadroom];
  for (Index first = 0; first < size; first += panel) {
    const Index rest = size - first;
    const Index width = rest < panel ? rest : panel;
    stack.topRightCorner(width, rest) = triangle.block(first, first, width, rest);
    stack.block(width, first, head - width, rest).setZero();

    auto leading = stack.middleCols(first, width);
    Reflectors coefficients(width);
    Eigen::internal::householder_qr_inplace_unblocked(leading, coefficients, scratch);
    if (width < rest) {
      auto trailing = stack.rightCols(rest - width);
      Eigen::internal::apply_block_householder_on_the_left(trailing, leading, coefficients, false);
    }
    triangle.block(first, first, width, rest).triangularView<Eigen::Upper>() =
        stack.topRightCorner(width, rest);
  }
}

void invert_triangle(const double* r, std::size_t stride, std::size_t terms, double* inverse) {
  const auto size = static_cast<Index>(terms);
  const Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>> triangle(
      r, size, size, Eigen::OuterStride<>(static_cast<Index>(stride)));
  Eigen::Map<Eigen::MatrixXd> result(inverse, size, size);
  result.setIdentity();
  // Strips of columns, so that the zeros below the diagonal cost nothing.
  constexpr Index kStrip = 64;
  for (Index first = 0; first < size; first += kStrip) {
    const Index end = first + kStrip < size ? first + kStrip : size;
    triangle.topLeftCorner(end, end).triangularView<Eigen::Upper>().solveInPlace(
        result.block(0, first, end, end - first));
  }
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
