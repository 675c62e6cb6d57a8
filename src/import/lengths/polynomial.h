#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "graph/value_range.h"

namespace ingot {

/// Of numbered unknowns, with whole coefficients. Arithmetic gives the exact result, or else one that is not `isExact`.
class Polynomial {
 public:
  Polynomial() = default;
  static Polynomial constant(double value);
  static Polynomial unknown(int number);

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;
  /// A quotient and a rest, such that this is quotient * divisor + rest. The divisor is not 0.
  std::pair<Polynomial, Polynomial> dividedBy(const Polynomial& divisor) const;

  bool isExact() const { return isExact_; }
  /// Holds all its values while the unknowns are in these ranges.
  ValueRange rangeWithin(std::span<const ValueRange> unknowns) const;

  bool operator==(const Polynomial&) const = default;
  bool operator<(const Polynomial& other) const { return terms_ < other.terms_; }

 private:
  /// Unknowns, in order.
  using Factors = std::vector<int>;

  void add(const Factors& factors, double coefficient);

  std::map<Factors, double> terms_;
  bool isExact_ = true;
};

}  // namespace ingot
