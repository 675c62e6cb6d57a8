#pragma once

#include <stdexcept>
#include <string>

namespace ingot {

/// What every part of Ingot throws. The message is written for the user.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    Invalid,      ///< The input breaks the rules of its format.
    Unsupported,  ///< The input is valid, but Ingot cannot handle it.
    System,       ///< A file or an outside program failed.
    Usage,        ///< The options are wrong whatever the input.
    Internal,     ///< A fault in Ingot.
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

}  // namespace ingot
