#include "bundle/names.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

namespace ingot {
namespace {

/// Those of C and C++, GCC's predefined macros, and NULL.
constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield"
    " compl concept const const_cast consteval constexpr constinit continue decltype default delete do double"
    " dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace"
    " new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template this thread_local"
    " throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while xor"
    " xor_eq main std linux unix i386 NULL ";
/// Those of the C library that a model is likeliest to be named after.
constexpr std::string_view libraryFunctions =
    " abort abs acos acosh asin asinh atan atan2 atanh cbrt ceil clock close cos cosh"
    " div erf erfc exit exp exp2 expm1 floor fma fmod free gamma index log log10 log1p log2 malloc memcpy memmove"
    " memset nan open pow printf rand random read remainder round select signal sin sinh sqrt tan tanh time trunc"
    " write ";

bool isAmong(std::string_view words, const std::string& name) { return words.find(" " + name + " ") != words.npos; }

bool isStdintMacro(std::string_view name) {
  constexpr std::string_view starts[] = {"INT", "UINT", "SIZE_", "PTRDIFF_", "WCHAR_", "WINT_", "SIG_ATOMIC_"};
  constexpr std::string_view ends[] = {"_MIN", "_MAX", "_WIDTH", "_C"};
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); }) &&
         std::ranges::any_of(ends, [&](std::string_view end) { return name.ends_with(end); });
}

}  // namespace

std::string firstFree(std::string name, const std::function<bool(const std::string&)>& isFree) {
  if (isFree(name)) return name;
  const size_t lastLetter = name.find_last_not_of("0123456789");
  if (lastLetter + 1 < name.size() && name.substr(0, lastLetter + 1).ends_with("__")) name.resize(lastLetter - 1);
  for (int number = 1;; ++number) {
    std::string numbered = fmt::format("{}__{}", name, number);
    if (isFree(numbered)) return numbered;
  }
}

std::string legalBundleName(std::string_view name) {
  const std::string legal = legalIdentifier(name);
  // GLOW_MEM_ALIGN is common to all bundles, and so is ingot_pool.h.
  const bool taken = isKeyword(legal) || isAmong(libraryFunctions, legal) || legal.ends_with("_t") ||
                     isStdintMacro(legal) || macroPrefix(legal) == "GLOW_" || macroPrefix(legal) == "INGOT_POOL_";
  return taken ? legal + "_model" : legal;
}

bool isKeyword(const std::string& name) { return isAmong(keywords, name); }

std::string macroPrefix(std::string_view bundle) { return upperCase(bundle) + '_'; }

std::vector<TensorMacros> chooseMacros(const std::string& prefix, std::span<const std::string> tensors,
                                       std::span<const std::string> reserved,
                                       std::span<const std::string_view> suffixes) {
  std::set<std::string> taken(reserved.begin(), reserved.end());
  const auto isFree = [&](const std::string& name) { return !taken.contains(name) && !isStdintMacro(name); };
  const auto isFreeStem = [&](const std::string& stem) {
    return std::ranges::all_of(suffixes, [&](std::string_view suffix) { return isFree(stem + std::string(suffix)); });
  };

  // Offsets choose first, since firmware relies on their names most.
  std::vector<TensorMacros> macros;
  for (const std::string& tensor : tensors) {
    macros.push_back({.offset = firstFree(prefix + legalIdentifier(tensor), isFree)});
    taken.insert(macros.back().offset);
  }
  for (TensorMacros& tensor : macros) {
    tensor.stem = firstFree(tensor.offset, [&](const std::string& stem) {
      return (stem == tensor.offset || isFree(stem)) && isFreeStem(stem);
    });
    for (const std::string_view suffix : suffixes) taken.insert(tensor.stem + std::string(suffix));
  }
  return macros;
}

}  // namespace ingot
