#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "codegen/c/helpers.h"
#include "codegen/c/syntax.h"

namespace ingot::c {

/// Makes a function's terms and statements. It folds integer constants, and makes no term twice where the first is in
/// scope.
class Terms {
 public:
  Terms(DType indexType, Helpers& helpers) : indexType_(indexType), helpers_(helpers) {}

  Term* constant(Scalar value);
  Term* text(std::string text, DType dtype, bool isAddress);
  /// Of the same type as `like`.
  Term* variable(const Term& like);

  Term* binary(Binary op, Term* a, Term* b);
  Term* compare(Comparison op, Term* a, Term* b);
  Term* select(Term* condition, Term* ifTrue, Term* ifFalse);
  Term* convert(Term* x, DType dtype);
  /// The same bits, in a type of the same size.
  Term* bitcast(Term* x, DType dtype);
  Term* toAddress(Term* index);
  Term* offset(Term* address, Term* index, int64_t scale);
  Term* offset(Term* address, int64_t bytes);
  Term* helper(std::string name, DType result, std::vector<Term*> operands);
  Term* load(Term* address, DType dtype, bool isAligned);
  Term* call(Term call);

  void add(Statement statement);
  /// Gives the statements that `write` adds.
  Block inBlock(const std::function<void()>& write);
  Block& body() { return scopes_.front().block; }

 private:
  using Key = std::tuple<Term::Kind, DType, bool, std::vector<Term*>, Binary, Comparison, int64_t, std::string>;

  struct Scope {
    Block block;
    std::map<Key, Term*> known;
  };

  Term* shared(Term term);
  Term* define(Term term);

  DType indexType_;
  Helpers& helpers_;
  std::deque<Term> terms_;
  std::map<std::pair<DType, uint64_t>, Term*> constants_;
  std::deque<Scope> scopes_{1};
};

/// Of an integer or a bool that is a constant.
std::optional<int64_t> knownValue(const Term& term);

}  // namespace ingot::c
