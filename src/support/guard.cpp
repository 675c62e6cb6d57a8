#include "support/guard.h"

#include <new>
#include <stdexcept>
#include <system_error>

#include "support/error.h"

namespace ingot {

void rethrowAsError() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    systemError("out of memory");
  } catch (const std::system_error& error) {
    systemError("{}", error.what());
  } catch (const std::exception& error) {
    throw Error(Error::Kind::Internal, fmt::format("internal error: {}", error.what()));
  }
}

}  // namespace ingot
