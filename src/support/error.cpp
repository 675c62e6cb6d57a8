#include "support/error.h"

namespace ingot {

void throwError(Error::Kind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

void internalError(std::string_view what, std::source_location where) {
  std::string_view file = where.file_name();
  file.remove_prefix(file.rfind('/') + 1);
  throw Error(Error::Kind::Internal, fmt::format("internal error: {} ({}:{})", what, file, where.line()));
}

}  // namespace ingot
