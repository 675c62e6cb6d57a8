// A C function before it is text: statements, over terms that know their operands.
#pragma once

#include <string>
#include <vector>

#include "kernels/code_builder.h"

namespace ingot::c {

struct Statement;
using Block = std::vector<Statement>;

/// One scalar. An address is an integer, since kernels form addresses outside their tensors, which a pointer may not
/// be.
struct Term {
  enum class Kind : uint8_t {
    Constant,
    Text,      ///< A parameter, or the address of an array.
    Variable,  ///< What a loop carries or a branch gives. Its operands are all that is assigned to it; a counter has
               ///< none.
    Binary,
    Compare,
    Select,
    Convert,
    Offset,  ///< operands[0] + operands[1] * number, or operands[0] + number
    Helper,  ///< A call of a function that only computes: one of `helpers.h`, or of libm.
    Load,
    Call,  ///< Of any function that has an effect. `text` is the whole call, with {} for each operand.
  };

  Kind kind = Kind::Constant;
  DType dtype = DType::I32;
  bool isAddress = false;
  std::vector<Term*> operands;
  Scalar value;
  Binary binary = Binary::Add;
  Comparison comparison = Comparison::Equal;
  int64_t number = 0;      ///< Of an offset.
  bool isAligned = false;  ///< Of a load.
  /// Of a call: its text may put a cast before each operand.
  bool castsOperands = false;
  std::string text;

  /// Those of the statements that remain. `settleTerms` counts them.
  int uses = 0;
  /// Otherwise it is written where it is used.
  bool hasVariable = false;

  /// It costs nothing, so it is written again at each use.
  bool isTrivial() const;
};

struct Statement {
  enum class Kind : uint8_t {
    Define,   ///< terms[0], here.
    Declare,  ///< The variables `terms`, from `values` if there are any.
    Assign,   ///< All of `values` to `terms` at once.
    For,      ///< terms[0] from values[0] up to values[1], in steps of values[2].
    Forever,
    LeaveUnless,  ///< The innermost loop, by terms[0].
    If,           ///< By terms[0].
    Return,       ///< terms[0].
    Remark,
  };

  Kind kind;
  std::vector<Term*> terms;
  std::vector<Term*> values;
  Block body;
  Block otherwise;
  std::string text;
};

/// Counts the uses, so that what nothing needs is left out, and decides which terms get a variable.
void settleTerms(Block& body);

}  // namespace ingot::c
