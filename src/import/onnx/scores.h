// What the classifiers and regressors of ai.onnx.ml share. Scores are [rows, classes or targets].
#pragma once

#include "import/onnx/call.h"

namespace ingot::onnx {

/// In the order of TreeEnsemble's codes.
enum class PostTransform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// The first input as [rows, features] of that type.
Value featureRows(const Call& call, DType dtype = DType::F32);

/// An attribute's floats as float32, which must fill the shape.
Value realsOfShape(const Call& call, std::string_view name, const Shape& shape);

PostTransform postTransformOf(const Call& call);
Value transformScores(GraphBuilder& builder, Value scores, PostTransform transform);

/// The constant list of a classifier's labels, which are strings or else the integers of that attribute.
Operand classLabelsOf(const Call& call, std::string_view integerAttribute);

/// Each row's label: the first of those with its highest score.
Operand bestLabels(GraphBuilder& builder, const Operand& labels, Value scores);

/// The labels and the scores of two classes from the one score of the second. That is either a probability, or a
/// margin around 0 whose negative is the first's score.
Results decideBetweenTwo(const Call& call, const Operand& labels, Value score, bool isProbability);

}  // namespace ingot::onnx
