#include "import/lengths/polynomial.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace ingot {
namespace {

/// A sum of two such whole numbers is exact in a double.
constexpr double largestSummand = 0x1p52;
constexpr size_t mostTerms = 64;
constexpr size_t mostFactors = 16;

}  // namespace

Polynomial Polynomial::constant(double value) {
  Polynomial result;
  result.add({}, value);
  return result;
}

Polynomial Polynomial::unknown(int number) {
  Polynomial result;
  result.add({number}, 1);
  return result;
}

void Polynomial::add(const Factors& factors, double coefficient) {
  const double sum = terms_[factors] += coefficient;
  if (sum == 0) terms_.erase(factors);
  isExact_ = isExact_ && std::max(std::abs(coefficient), std::abs(sum)) < largestSummand &&
             terms_.size() <= mostTerms && factors.size() <= mostFactors;
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  sum.isExact_ = isExact_ && other.isExact_;
  for (const auto& [factors, coefficient] : other.terms_) sum.add(factors, coefficient);
  return sum;
}

Polynomial Polynomial::operator-(const Polynomial& other) const { return *this + other * constant(-1); }

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product;
  product.isExact_ = isExact_ && other.isExact_;
  for (const auto& [left, a] : terms_) {
    for (const auto& [right, b] : other.terms_) {
      Factors factors;
      std::ranges::merge(left, right, std::back_inserter(factors));
      if (product.isExact_) product.add(factors, a * b);
    }
  }
  return product;
}

std::pair<Polynomial, Polynomial> Polynomial::dividedBy(const Polynomial& divisor) const {
  const auto degree = [](const auto& term) { return std::pair(term.first.size(), term.first); };
  const auto& [leading, unit] = *std::ranges::max_element(divisor.terms_, {}, degree);
  Polynomial quotient;
  Polynomial rest = *this;
  for (size_t step = 0; step < mostTerms; ++step) {
    Polynomial part;
    for (const auto& [factors, coefficient] : rest.terms_) {
      if (!std::ranges::includes(factors, leading)) continue;
      Factors others;
      std::ranges::set_difference(factors, leading, std::back_inserter(others));
      if (factors.empty() || std::fmod(coefficient, unit) == 0) part.add(others, std::floor(coefficient / unit));
    }
    if (part.terms_.empty()) break;
    quotient = quotient + part;
    rest = rest - part * divisor;
  }
  return {quotient, rest};
}

ValueRange Polynomial::rangeWithin(std::span<const ValueRange> unknowns) const {
  ValueRange sum;
  for (const auto& [factors, coefficient] : terms_) {
    ValueRange term{coefficient, coefficient};
    for (const int factor : factors) {
      const ValueRange x = unknowns[factor];
      const auto [low, high] =
          std::minmax({term.low * x.low, term.low * x.high, term.high * x.low, term.high * x.high});
      term = {low, high};
      if (!(term.magnitude() < largestSummand)) return {-INFINITY, INFINITY};
    }
    sum = {sum.low + term.low, sum.high + term.high};
    if (!(sum.magnitude() < largestSummand)) return {-INFINITY, INFINITY};
  }
  return isExact_ ? sum : ValueRange{-INFINITY, INFINITY};
}

}  // namespace ingot
