// Reading one of an array of numbers, whatever their type.
#pragma once

#include <cstring>

#include "kernels/tasks.h"

namespace graphbolt {

GB_RULE float float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// IEEE half precision has a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction.
GB_RULE float from_half(uint32_t bits) {
  constexpr uint32_t kTopExponent = 31, kFloatTopExponent = 255, kFloatBias = 127;
  const uint32_t exponent = bits >> 10 & kTopExponent, fraction = bits & 1023;
  const uint32_t wider = exponent == kTopExponent ? kFloatTopExponent : exponent - 15 + kFloatBias;
  const float size = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24f
                                   : float_from_bits(wider << 23 | fraction << 13);
  return bits >> 15 ? -size : size;
}

GB_RULE int64_t bytes_of_each(Numbers numbers) {
  using Type = Numbers::Type;
  const Type type = numbers.type;
  if (type == Type::kUint8 || type == Type::kInt8) return 1;
  if (type == Type::kInt32 || type == Type::kFloat32) return 4;
  return type == Type::kInt64 || type == Type::kFloat64 ? 8 : 2;
}

GB_RULE double number_at(Numbers numbers, int64_t i) {
  using Type = Numbers::Type;
  const void* data = numbers.data;
  // The common types are tested first, which is quicker than a jump through a table.
  if (numbers.type == Type::kFloat32) return static_cast<const float*>(data)[i];
  if (numbers.type == Type::kUint8) return static_cast<const uint8_t*>(data)[i];
  switch (numbers.type) {
    case Type::kInt8:
      return static_cast<const int8_t*>(data)[i];
    case Type::kInt16:
      return static_cast<const int16_t*>(data)[i];
    case Type::kInt32:
      return static_cast<const int32_t*>(data)[i];
    case Type::kInt64:
      return static_cast<double>(static_cast<const int64_t*>(data)[i]);
    case Type::kFloat16:
      return from_half(static_cast<const uint16_t*>(data)[i]);
    case Type::kBfloat16:  // the upper half of a float
      return float_from_bits(uint32_t{static_cast<const uint16_t*>(data)[i]} << 16);
    default:
      return static_cast<const double*>(data)[i];
  }
}

}  // namespace graphbolt
