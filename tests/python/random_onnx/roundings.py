"""How each operator may round.

One that is not listed is judged by the largest magnitude among its operands and results, since ONNX Runtime's own error
is of that size there, as in its GELU and its resizing.
"""

# Right to the last bit, if their operands are.
AS_WRITTEN = {"Add", "Sub", "Mul", "Div"}

# Off by a share of each result.
RELATIVE = {"Asinh", "Atan", "Cast", "Cosh", "DequantizeLinear", "Exp", "LeakyRelu", "Log", "Pow", "PRelu"}
RELATIVE |= {"Reciprocal", "Softmax", "Softsign", "Sqrt"}

# Off by a share of each term.
SUMS = {"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul", "CumSum", "Mean", "Sum"}
SUMS |= {"AveragePool", "GlobalAveragePool", "GlobalLpPool", "LpPool"}
SUMS |= {"ReduceL1", "ReduceL2", "ReduceMean", "ReduceProd", "ReduceSum", "ReduceSumSquare"}
SUMS |= {"BatchNormalization", "LpNormalization", "RMSNormalization"}

# Off by a share of 1, however large the operand.
SATURATING = {"Erf", "HardSigmoid", "Sigmoid", "Tanh"}

# Have a term of 1, as in exp(x) - 1, however small the operand.
WITH_ONE = {"Celu", "Elu", "Selu", "LogSoftmax", "ReduceLogSumExp", "GRU", "LSTM", "RNN"}
