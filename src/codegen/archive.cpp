#include <llvm/Object/ArchiveWriter.h>
#include <llvm/TargetParser/Triple.h>

#include "codegen/libraries.h"
#include "support/error.h"

namespace ingot {

SharedBytes archiveOf(std::span<const CodeFile> members, const llvm::Triple& triple) {
  std::vector<llvm::NewArchiveMember> list;
  for (const CodeFile& member : members) {
    const llvm::StringRef contents = member.contents.text();
    list.emplace_back(llvm::MemoryBufferRef(contents, member.name));
  }
  auto written = llvm::writeArchiveToBuffer(list, llvm::SymtabWritingMode::NormalSymtab,
                                            llvm::object::Archive::getDefaultKindForTriple(triple),
                                            /*Deterministic=*/true, /*Thin=*/false, llvm::consumeError);
  if (!written) invalid("the archive cannot be made: {}", llvm::toString(written.takeError()));
  const std::shared_ptr<const llvm::MemoryBuffer> buffer = std::move(*written);
  return {buffer, std::as_bytes(std::span(buffer->getBufferStart(), buffer->getBufferSize()))};
}

}  // namespace ingot
