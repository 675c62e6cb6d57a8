// The rounding is Babai's nearest plane, which for a network's weights is known as GPTQ (Frantar et al., 2022).
#include "quantize/fit/rounding.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "optimize/formula.h"
#include "quantize/layers.h"
#include "support/error.h"

namespace ingot::quantizer {
namespace {

/// Turns the upper triangle of a symmetric matrix into U, with matrix = transpose(U) * U.
void factorize(std::vector<double>& matrix, int64_t size, double leastPivot) {
  for (int64_t i = 0; i < size; ++i) {
    double* row = &matrix[i * size];
    const double pivot = std::sqrt(std::max(row[i], leastPivot));
    for (int64_t j = i + 1; j < size; ++j) row[j] /= pivot;
    row[i] = pivot;
    for (int64_t j = i + 1; j < size; ++j) {
      double* later = &matrix[j * size];
      const double factor = row[j];
      for (int64_t k = j; k < size; ++k) later[k] -= factor * row[k];
    }
  }
}

}  // namespace

std::vector<double> realWeightsOf(const Node& product) {
  std::vector<double> weights = product.operands[1].constant()->reals();
  const int64_t zero = passes::productOf(product).filterZero;
  for (double& weight : weights) {
    if (!std::isfinite(weight)) invalid("a weight is {}", weight);
    weight -= static_cast<double>(zero);
  }
  return weights;
}

std::vector<double> weightsOfChannels(const Node& product) {
  const std::vector<double> weights = realWeightsOf(product);
  const size_t outputs = product.results[0].shape.back();
  const size_t groups = groupsOf(product);
  const size_t groupChannels = product.operands[0].shape().back() / groups;
  std::vector<double> norms(groups == 1 ? outputs : 1, std::numeric_limits<double>::min());
  for (size_t i = 0; i < weights.size(); ++i) norms[i % norms.size()] += weights[i] * weights[i];
  std::vector<double> shares(channelsOf(product.operands[0]));
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t channel = i % outputs / (outputs / groups) * groupChannels + i / outputs % groupChannels;
    shares[channel % shares.size()] += weights[i] * weights[i] / norms[i % norms.size()] / norms.size();
  }
  return shares;
}

ScaledWeights::ScaledWeights(const Node& product, const Encoding& input, const Moments* moments, int bits)
    : input_(input),
      moments_(moments),
      groups_(groupsOf(product)),
      groupChannels_(product.operands[0].shape().back() / groups_),
      outputs_(product.operands[1].shape().back()),
      depth_(product.operands[1].type().elements() / outputs_),
      lowest_(bits == 4 ? -8 : -127),
      highest_(bits == 4 ? 7 : 127),
      weights_(realWeightsOf(product)),
      offsetTerms_(outputs_) {
  const int64_t width = outputs_ / groups_;
  for (int64_t row = 0; row < depth_; ++row) {
    for (int64_t group = 0; group < groups_; ++group) {
      const double scale = input.scales[channelOf(group, row)];
      const double offset = input.offsets[channelOf(group, row)];
      for (int64_t output = group * width; output < (group + 1) * width; ++output) {
        offsetTerms_[output] += weights_[row * outputs_ + output] * offset;
        weights_[row * outputs_ + output] *= scale;
      }
    }
  }
}

std::vector<double> ScaledWeights::steps() const {
  std::vector<double> whole(outputs_);
  for (size_t i = 0; i < weights_.size(); ++i)
    whole[i % outputs_] = std::max({whole[i % outputs_], weights_[i] / highest_, weights_[i] / lowest_});
  if (highest_ == INT8_MAX) return whole;

  // With few levels, it pays to clip the largest weights.
  std::vector<double> best = whole;
  std::vector<double> leastErrors(outputs_, INFINITY);
  for (int percent = 100; percent >= 50; percent -= 5) {
    std::vector<double> errors(outputs_);
    for (size_t i = 0; i < weights_.size(); ++i) {
      const double step = whole[i % outputs_] * percent / 100;
      if (step == 0) continue;
      const double exact = weights_[i] / step;
      const double kept = std::clamp(exact, lowest_ - 0.5, highest_ + 0.5);
      // What is clipped is harder to make up for than what is rounded.
      errors[i % outputs_] +=
          step * step * (1.0 / 12 + 2 * std::pow(std::abs(exact - kept) + (exact == kept ? 0 : 0.5), 2));
    }
    for (int64_t output = 0; output < outputs_; ++output) {
      if (errors[output] >= leastErrors[output]) continue;
      leastErrors[output] = errors[output];
      best[output] = whole[output] * percent / 100;
    }
  }
  return best;
}

std::vector<double> ScaledWeights::magnitudes() const {
  std::vector<double> sums(outputs_);
  for (size_t i = 0; i < weights_.size(); ++i) sums[i % outputs_] += std::abs(weights_[i]);
  return sums;
}

double ScaledWeights::meanOf(int64_t group, int64_t row) const {
  const int64_t channel = channelOf(group, row);
  return (moments_->mean(group, row) - input_.offsets[channel]) / input_.scales[channel];
}

/// In the input's steps. The bias makes up for the inputs' means, but other data has other means, so part of them
/// stays in. And the fewer the patches, the less their correlations are believed.
std::vector<double> ScaledWeights::covariance(int64_t group, const std::vector<int64_t>& rows) const {
  const int64_t size = std::ssize(rows);
  std::vector<double> means;
  std::vector<double> steps;
  std::vector<double> centres;
  for (const int64_t row : rows) {
    means.push_back(moments_->mean(group, row));
    steps.push_back(input_.scales[channelOf(group, row)]);
    centres.push_back(meanOf(group, row));
  }
  constexpr double shareOfMeans = 0.5;
  std::vector<double> matrix(size * size);
  double typical = 0;
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t j = i; j < size; ++j) {
      const double covariance = moments_->meanProduct(group, rows[i], rows[j]) - means[i] * means[j];
      matrix[i * size + j] = covariance / (steps[i] * steps[j]) + shareOfMeans * centres[i] * centres[j];
    }
    typical += std::max(matrix[i * size + i], 0.0) / size;
  }
  const double doubt = 0.01 + 0.4 * size / static_cast<double>(moments_->patches());
  for (int64_t i = 0; i < size; ++i) matrix[i * size + i] += doubt * (typical + matrix[i * size + i]) / 2 + 0.1;
  return matrix;
}

void ScaledWeights::roundBlock(int64_t group, std::vector<int64_t> rows, const std::vector<double>& steps,
                               Rounded& result) const {
  // The first row is rounded last, when nothing is left to make up for it, so it should matter least.
  const auto variance = [&](int64_t row) {
    const double mean = moments_->mean(group, row);
    return (moments_->meanProduct(group, row, row) - mean * mean) / std::pow(input_.scales[channelOf(group, row)], 2);
  };
  std::ranges::stable_sort(rows, {}, variance);
  const int64_t size = std::ssize(rows);
  std::vector<double> factor = covariance(group, rows);
  factorize(factor, size, 0.1);

  const int64_t width = outputs_ / groups_;
  const int64_t first = group * width;
  std::vector<float> errors(size * width);
  std::vector<float> owed(width);
  for (int64_t i = size; i-- > 0;) {
    std::ranges::fill(owed, 0.0F);
    for (int64_t j = i + 1; j < size; ++j) {
      const auto share = static_cast<float>(factor[i * size + j] / factor[i * size + i]);
      const float* earlier = &errors[j * width];
      for (int64_t k = 0; k < width; ++k) owed[k] += share * earlier[k];
    }
    const double mean = meanOf(group, rows[i]);
    for (int64_t k = 0; k < width; ++k) {
      const int64_t position = rows[i] * outputs_ + first + k;
      const double exact = weights_[position] / steps[first + k];
      // A weight of 0 was pruned, or is part of the filter's form.
      const double whole = exact == 0 ? 0 : std::clamp(std::rint(exact + owed[k]), lowest_, highest_);
      result.values[position] = static_cast<int64_t>(whole);
      errors[i * width + k] = static_cast<float>(exact - whole);
      result.meanErrors[first + k] += (exact - whole) * steps[first + k] * mean;
    }
  }
}

ScaledWeights::Rounded ScaledWeights::round(const std::vector<double>& steps) const {
  Rounded result{std::vector<int64_t>(weights_.size()), std::vector<double>(outputs_)};
  if (!moments_) {
    for (size_t i = 0; i < weights_.size(); ++i)
      result.values[i] = std::llrint(std::clamp(weights_[i] / steps[i % outputs_], lowest_, highest_));
    return result;
  }
  for (int64_t group = 0; group < groups_; ++group) {
    for (int64_t first = 0; first < depth_; first += moments_->blockRows()) {
      std::vector<int64_t> rows(std::min(moments_->blockRows(), depth_ - first));
      std::iota(rows.begin(), rows.end(), first);
      roundBlock(group, std::move(rows), steps, result);
    }
  }
  return result;
}

}  // namespace ingot::quantizer
