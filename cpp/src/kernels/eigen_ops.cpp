// Matrix factorisations. This is the only file that includes Eigen.
#include "kernels/eigen_ops.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <Eigen/Householder>
#include <Eigen/QR>
#include <Eigen/SVD>

#include "kernels/block_reflector.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

using Eigen::Index;
using MatrixMap = Eigen::Map<Eigen::MatrixXd, 0, Eigen::OuterStride<>>;

// Householder QR of [R; block], one panel of columns at a time (Demmel, Grigori, Hoemmen and
// Langou, 2012, sequential TSQR).
//
// R is zero below each panel's own rows, so only those rows take part. They are copied into the
// headroom above the block, and Eigen factors the panel there. Its reflectors then reach the other
// columns through BlockReflector, because Eigen's general product spends half its time repacking
// such thin factors.
void householder_update(double* r, std::size_t columns, std::size_t first_column, double* block,
                        std::size_t rows, std::size_t stride) {
  const std::size_t padded_rows = round_up(rows, kLanes);
  for (std::size_t j = first_column; j < columns; ++j) {
    for (std::size_t i = rows; i < padded_rows; ++i) block[j * stride + i] = 0;
  }
  for (std::size_t first = first_column; first < columns; first += kLanes) {
    const std::size_t width = columns - first < kLanes ? columns - first : kLanes;
    double* const corner = r + first * columns + first;
    double* const panel = block + first * stride;
    for (std::size_t j = 0; j < width; ++j) {
      store(panel + j * stride - kLanes, load(corner + j * columns, 0, j + 1));
    }
    MatrixMap stack(panel - kLanes, static_cast<Index>(kLanes + padded_rows),
                    static_cast<Index>(width), Eigen::OuterStride<>(static_cast<Index>(stride)));
    double scales[kLanes];
    double scratch[kLanes];
    Eigen::Map<Eigen::VectorXd> scale_vector(scales, static_cast<Index>(width));
    // The public class would allocate, and copy the panel.
    Eigen::internal::householder_qr_inplace_unblocked(stack, scale_vector, scratch);
    for (std::size_t j = 0; j < width; ++j) {
      store(corner + j * columns, 0, j + 1, load(panel + j * stride - kLanes));
    }
    if (first + width == columns) break;
    BlockReflector(panel, padded_rows, stride, scales)
        .apply(corner + kLanes * columns, columns, panel + kLanes * stride,
               columns - first - kLanes);
  }
}

void singular_values(const double* matrix, std::size_t size, double* out) {
  const auto n = static_cast<Index>(size);
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(
      Eigen::MatrixXd::Map(matrix, n, n));
  Eigen::VectorXd::Map(out, n) = svd.singularValues();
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

double cholesky(double* matrix, std::size_t size, std::size_t stride) {
  const auto n = static_cast<Index>(size);
  MatrixMap lower(matrix, n, n, Eigen::OuterStride<>(static_cast<Index>(stride)));
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> in_place(lower);
  return in_place.info() == Eigen::Success ? lower.diagonal().minCoeff() : 0;
}

void cholesky_solve(const double* factor, std::size_t size, std::size_t stride, double* sides,
                    std::size_t count) {
  const auto n = static_cast<Index>(size);
  const Eigen::OuterStride<> step(static_cast<Index>(stride));
  const Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>> lower(factor, n, n, step);
  MatrixMap unknown(sides, n, static_cast<Index>(count), step);
  lower.triangularView<Eigen::Lower>().solveInPlace(unknown);
  lower.transpose().triangularView<Eigen::Upper>().solveInPlace(unknown);
}

void diagonalize(std::size_t size, const double* a, const double* b, double* z, double* squares) {
  using Eigen::MatrixXd;
  const auto n = static_cast<Index>(size);
  const auto copy = [n](const double* values) { return MatrixXd(MatrixXd::Map(values, n, n)); };
  const auto times = [](const MatrixXd& left, const MatrixXd& right) {
    return MatrixXd(left * right);
  };
  const MatrixXd first = times(copy(a), copy(z));
  const MatrixXd second = times(copy(b), copy(z));
  // Its eigenvalues lie from one to two, well clear of the zeros that belong to Z's null space.
  const MatrixXd mix = times(first.transpose(), first) + 2 * times(second.transpose(), second);
  const MatrixXd rotation = Eigen::SelfAdjointEigenSolver<MatrixXd>(mix).eigenvectors();
  MatrixXd::Map(z, n, n) = times(copy(z), rotation);
  Eigen::RowVectorXd::Map(squares, n) = times(first, rotation).colwise().squaredNorm();
  Eigen::RowVectorXd::Map(squares + n, n) = times(second, rotation).colwise().squaredNorm();
}

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
