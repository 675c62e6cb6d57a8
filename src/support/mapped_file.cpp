#include "support/mapped_file.h"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/error.h"

namespace ingot {
namespace {

[[noreturn]] void cannotRead(const std::filesystem::path& path, std::string_view reason) {
  systemError("cannot read {}: {}", path.string(), reason);
}

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }
};

}  // namespace

SharedBytes mapFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const OpenFile file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status{};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0) {
    cannotRead(path, std::generic_category().message(errno));
  }
  if (!S_ISREG(status.st_mode))
    cannotRead(path, S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");

  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor, 0);
  if (start == MAP_FAILED) cannotRead(path, std::generic_category().message(errno));
  std::shared_ptr<void> mapping(start, [size](void* address) { munmap(address, size); });
  return {std::move(mapping), {static_cast<const std::byte*>(start), size}};
}

}  // namespace ingot
