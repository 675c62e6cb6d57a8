#include "support/mapped_file.h"

#include <llvm/Support/MemoryBuffer.h>

#include "support/error.h"
#include "support/limits.h"

namespace ingot {

SharedBytes mapFile(const std::filesystem::path& path) {
  const std::string name = path.string();
  if (name.find('\0') != std::string::npos) systemError("cannot read a file whose name holds a zero byte");
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (!holds) systemError("cannot read {}: {}", name, otherwise);
  };
  std::error_code error;
  const std::filesystem::file_status kind = status(path, error);
  require(!error, error.message());
  require(is_regular_file(kind), is_directory(kind) ? "it is a folder" : "it is not a regular file");

  // LLVM maps no volatile file that needs a terminator.
  const bool copies = file_size(path, error) <= limits::copiedFileBytes;
  auto file = llvm::MemoryBuffer::getFile(name, /*IsText=*/false, /*RequiresNullTerminator=*/copies,
                                          /*IsVolatile=*/copies);
  require(static_cast<bool>(file), file.getError().message());
  const std::shared_ptr<const llvm::MemoryBuffer> buffer = std::move(*file);
  require(file_size(path, error) >= buffer->getBufferSize(), "it was cut short while it was being read");
  return {buffer, asBytes(buffer->getBuffer())};
}

}  // namespace ingot
