// A counter-based generator: a draw is a pure function of (key, item, number), so it does not
// matter which thread or device makes it.
#pragma once

#include <cstring>

#include "kernels/tasks.h"

namespace graphbolt {

// SplitMix64's output function.
GB_RULE uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// The logarithm of a positive normal number, to about 1e-12. The host's and the device's own log()
// round differently; +, * and / do not, as long as the compilers fuse none of them.
GB_RULE double portable_log(double x) {
  constexpr uint64_t kSqrtHalf = 0x3fe6a09e667f3bcd;
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  const int64_t exponent = static_cast<int64_t>(bits - kSqrtHalf) >> 52;
  bits -= static_cast<uint64_t>(exponent) << 52;
  memcpy(&x, &bits, sizeof x);  // now between sqrt(1/2) and sqrt(2), where atanh's series is quick
  const double s = (x - 1) / (x + 1), t = s * s;
  const double tail = 1. / 7 + t * (1. / 9 + t * (1. / 11 + t * (1. / 13)));
  const double series = 1 + t * (1. / 3 + t * (1. / 5 + t * tail));
  return static_cast<double>(exponent) * 0.6931471805599453 + 2 * s * series;
}

class Draws {
 public:
  GB_RULE Draws(uint64_t key, int64_t item) : origin_(mix(step(key, item))) {}

  // Uniform on 0..bound-1, with a bias below bound / 2^64.
  GB_RULE int64_t below(int64_t number, int64_t bound) const {
#ifdef __CUDA_ARCH__
    return static_cast<int64_t>(__umul64hi(bits(number), static_cast<uint64_t>(bound)));
#else
    const auto product = static_cast<__uint128_t>(bits(number)) * static_cast<uint64_t>(bound);
    return static_cast<int64_t>(product >> 64);
#endif
  }

  // Uniform between 0 and 1, and never either.
  GB_RULE double uniform(int64_t number) const {
    return static_cast<double>(static_cast<int64_t>(bits(number) >> 11 | 1)) * 0x1p-53;
  }

  // Exponential with mean 1, and never 0.
  GB_RULE double exponential(int64_t number) const { return -portable_log(uniform(number)); }

 private:
  GB_RULE static uint64_t step(uint64_t from, int64_t count) {
    return from + (static_cast<uint64_t>(count) + 1) * 0x9e3779b97f4a7c15;
  }
  GB_RULE uint64_t bits(int64_t number) const { return mix(step(origin_, number)); }

  uint64_t origin_;
};

}  // namespace graphbolt
