#include "support/mapped_file.h"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/descriptor.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot {
namespace {

[[noreturn]] void cannotRead(const std::filesystem::path& path, std::string_view reason) {
  systemError("cannot read {}: {}", path.string(), reason);
}

[[noreturn]] void cannotRead(const std::filesystem::path& path) {
  cannotRead(path, std::generic_category().message(errno));
}

SharedBytes readWhole(const Descriptor& file, size_t size, const std::filesystem::path& path) {
  const std::shared_ptr<std::byte[]> bytes(new std::byte[size]);
  for (size_t done = 0; done < size;) {
    const ssize_t count = read(file.number(), bytes.get() + done, size - done);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) cannotRead(path);
    if (count == 0) cannotRead(path, "it was cut short while it was being read");
    done += count;
  }
  return {bytes, {bytes.get(), size}};
}

SharedBytes mapWhole(const Descriptor& file, size_t size, const std::filesystem::path& path) {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) cannotRead(path);
  std::shared_ptr<void> mapping(start, [size](void* address) { munmap(address, size); });
  return {std::move(mapping), {static_cast<const std::byte*>(start), size}};
}

}  // namespace

SharedBytes mapFile(const std::filesystem::path& path) {
  if (path.native().find('\0') != std::string::npos) systemError("cannot read a file whose name holds a zero byte");
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) cannotRead(path);
  if (!S_ISREG(status.st_mode))
    cannotRead(path, S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");

  if (status.st_size == 0) return {};
  return (status.st_size <= limits::copiedFileBytes ? readWhole : mapWhole)(file, status.st_size, path);
}

}  // namespace ingot
