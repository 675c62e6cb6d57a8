#include "codegen/c/syntax.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace ingot::c {
namespace {

/// An expression of more operations than this is hard to read.
constexpr int mostOperations = 6;

void countUse(Term* first) {
  // Chains are as long as the function, so this does not recurse.
  for (std::vector<Term*> waiting{first}; !waiting.empty();) {
    Term* term = waiting.back();
    waiting.pop_back();
    const bool isCall = term->kind == Term::Kind::Call;
    if ((term->uses++ == 0 && !isCall) || term->isTrivial())
      waiting.insert(waiting.end(), term->operands.begin(), term->operands.end());
  }
}

void countUses(const Block& block) {
  for (const Statement& statement : block) {
    using enum Statement::Kind;
    if (statement.kind == Define && statement.terms[0]->kind == Term::Kind::Call)
      std::ranges::for_each(statement.terms[0]->operands, countUse);
    if (statement.kind == LeaveUnless || statement.kind == If || statement.kind == Return || statement.kind == For)
      std::ranges::for_each(statement.terms, countUse);
    if (statement.kind == For) std::ranges::for_each(statement.values, countUse);
    countUses(statement.body);
    countUses(statement.otherwise);
  }
}

/// A term that is used once, in its own block, is written there. A load moves no further than the next effect.
class Inliner {
 public:
  void settle(Block& block) {
    for (Statement& statement : block) {
      if (statement.kind == Statement::Kind::Define) {
        define(*statement.terms[0]);
        continue;
      }
      const bool assigns = statement.kind == Statement::Kind::Declare || statement.kind == Statement::Kind::Assign;
      for (size_t i = 0; assigns && i < statement.values.size(); ++i) {
        if (statement.terms[i]->uses > 0) absorb(*statement.values[i]);
      }
      if (!assigns && statement.kind != Statement::Kind::For && !statement.terms.empty()) absorb(*statement.terms[0]);
      Inliner().settle(statement.body);
      Inliner().settle(statement.otherwise);
      effects_ += !statement.body.empty() || !statement.otherwise.empty();
    }
  }

 private:
  struct Candidate {
    int operations = 0;
    /// The effects before the earliest load in it.
    std::optional<int> effectsBeforeLoad;
  };

  void define(Term& term) {
    const bool isCall = term.kind == Term::Kind::Call;
    if (term.uses == 0 && !isCall) return;
    term.hasVariable = term.uses > 0;
    Candidate whole{1, term.kind == Term::Kind::Load ? std::optional(effects_) : std::nullopt};
    for (Term* operand : term.operands) {
      // Compilers warn of a comparison that the type before a conversion decides.
      if (term.kind == Term::Kind::Compare && isConversion(*operand)) continue;
      const Candidate part = absorb(*operand, mostOperations - whole.operations);
      whole.operations += part.operations;
      if (part.effectsBeforeLoad) whole.effectsBeforeLoad = part.effectsBeforeLoad;
    }
    // An assignment rounds a float, and keeps a compiler from fusing it with the next operation.
    const bool rounds = isFloat(term.dtype) && (term.kind == Term::Kind::Binary || term.kind == Term::Kind::Convert);
    if (term.uses == 1 && !isCall && !rounds) candidates_[&term] = whole;
    effects_ += isCall;
  }

  static bool isConversion(const Term& term) {
    return term.kind == Term::Kind::Convert && (!term.isTrivial() || isConversion(*term.operands[0]));
  }

  Candidate absorb(Term& term, int room = mostOperations) {
    if (term.isTrivial() && !term.operands.empty()) return absorb(*term.operands[0], room);
    const auto found = candidates_.find(&term);
    if (found == candidates_.end()) return {};
    const Candidate candidate = found->second;
    if (candidate.operations > room || candidate.effectsBeforeLoad.value_or(effects_) != effects_) return {};
    term.hasVariable = false;
    return candidate;
  }

  std::unordered_map<const Term*, Candidate> candidates_;
  int effects_ = 0;
};

}  // namespace

bool Term::isTrivial() const {
  if (kind == Kind::Offset) return operands.size() == 1;
  if (kind != Kind::Convert) return kind == Kind::Constant || kind == Kind::Text;
  const Term& from = *operands[0];
  return !isAddress && !from.isAddress && isInteger(dtype) && isInteger(from.dtype) &&
         sizeOf(dtype) == sizeOf(from.dtype);
}

void settleTerms(Block& body) {
  countUses(body);
  Inliner().settle(body);
}

}  // namespace ingot::c
