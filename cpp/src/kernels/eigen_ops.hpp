// The kernels that use Eigen, which only eigen_ops.cpp includes.
#pragma once

#include "kernels/kernel_table.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

void householder_update(double* r, std::size_t columns, std::size_t first_column, double* block,
                        std::size_t rows, std::size_t stride);

void singular_values(const double* matrix, std::size_t size, double* out);

void invert_triangle(const double* r, std::size_t stride, std::size_t terms, double* inverse);

double cholesky(double* matrix, std::size_t size, std::size_t stride);

void cholesky_solve(const double* factor, std::size_t size, std::size_t stride, double* sides,
                    std::size_t count);

void diagonalize(std::size_t size, const double* a, const double* b, double* z, double* squares);

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
