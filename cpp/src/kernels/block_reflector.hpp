// Applies kLanes Householder reflectors at once, in the compact form I − V·Tᵀ·Vᵀ (Schreiber and Van
// Loan, 1989). V is the identity stacked on `vectors`, and a column is kLanes entries of R stacked
// on a column of the block.
#pragma once

#include "kernels/kernel_table.hpp"

namespace leastwise::detail {
inline namespace LEASTWISE_ISA {

class BlockReflector {
 public:
  // Reflector j is I − scales[j]·v·vᵀ. `rows` is a multiple of kLanes.
  BlockReflector(const double* vectors, std::size_t rows, std::size_t stride, const double* scales)
      : vectors_(vectors), rows_(rows), stride_(stride) {
    Vec overlaps[kLanes];
    for (std::size_t j = 0; j < kLanes; j += 2) project<2>(vectors + j * stride, overlaps + j);
    for (std::size_t j = 0; j < kLanes; ++j) {
      Vec row = lane_numbers() == static_cast<double>(j) ? splat(1.0) : Vec{};
      for (std::size_t i = 0; i < j; ++i) row = mul_add(splat(-overlaps[j][i]), mixer_[i], row);
      mixer_[j] = row * scales[j];
    }
  }

  void apply(double* heads, std::size_t head_stride, double* columns, std::size_t count) const {
    std::size_t j = 0;
    constexpr std::size_t kColumns = kLanes == 4 ? 3 : 2;  // as many as the registers hold
    for (; j + kColumns <= count; j += kColumns) {
      reflect<kColumns>(heads + j * head_stride, head_stride, columns + j * stride_);
    }
    for (; j < count; ++j) reflect<1>(heads + j * head_stride, head_stride, columns + j * stride_);
  }

 private:
  // out[c] holds the product of column c with each of the vectors.
  template <std::size_t kColumns>
  LEASTWISE_INLINE void project(const double* columns, Vec* out) const {
    Vec sums[kColumns][kLanes] = {};
    for (std::size_t i = 0; i < rows_; i += kLanes) {
      for (std::size_t j = 0; j < kLanes; ++j) {
        const Vec vector = load(vectors_ + j * stride_ + i);
        for (std::size_t c = 0; c < kColumns; ++c) {
          sums[c][j] = mul_add(vector, load(columns + c * stride_ + i), sums[c][j]);
        }
      }
    }
    for (std::size_t c = 0; c < kColumns; ++c) out[c] = lane_sums(sums[c]);
  }

  template <std::size_t kColumns>
  LEASTWISE_INLINE void reflect(double* heads, std::size_t head_stride, double* columns) const {
    Vec products[kColumns];
    project<kColumns>(columns, products);
    Vec amounts[kColumns][kLanes];
    for (std::size_t c = 0; c < kColumns; ++c) {
      const Vec head = load(heads + c * head_stride);
      for (std::size_t j = 0; j < kLanes; ++j) amounts[c][j] = mixer_[j] * (head + products[c]);
      const Vec amount = -lane_sums(amounts[c]);
      store(heads + c * head_stride, head + amount);
      for (std::size_t j = 0; j < kLanes; ++j) amounts[c][j] = splat(amount[j]);
    }
    const double* const vectors = vectors_;  // local, so that the stores cannot alias them
    const std::size_t stride = stride_;
    for (std::size_t i = 0, rows = rows_; i < rows; i += kLanes) {
      Vec values[kColumns];
      for (std::size_t c = 0; c < kColumns; ++c) values[c] = load(columns + c * stride + i);
      for (std::size_t j = 0; j < kLanes; ++j) {
        const Vec vector = load(vectors + j * stride + i);
        for (std::size_t c = 0; c < kColumns; ++c) {
          values[c] = mul_add(vector, amounts[c][j], values[c]);
        }
      }
      for (std::size_t c = 0; c < kColumns; ++c) store(columns + c * stride + i, values[c]);
    }
  }

  const double* vectors_;
  std::size_t rows_;
  std::size_t stride_;
  Vec mixer_[kLanes];  // the rows of Tᵀ
};

}  // namespace LEASTWISE_ISA
}  // namespace leastwise::detail
