#include "run/c_compiler.h"

#include "run/platforms.h"
#include "support/error.h"

namespace ingot {

ObjectCode compiledFromC(ObjectCode source, const std::pair<std::string, std::string>& header, const Target& target) {
  const Platform platform = platformFor(target, /*profile=*/false);
  if (!platform.processor) unsupported("Ingot knows no C compiler for {}", target.spec.name);
  const TemporaryFolder folder;
  folder.write(header.first, header.second);
  folder.write("code.c", source.file.text());
  Tool compiler = platform.link;
  compiler.arguments =
      *platform.processor +
      Words{"-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2", "-ffreestanding", "-fno-stack-protector",
            "-c",       "./code.c",  "-o",    "./code.o"};
  if (target.spec.positionIndependent) compiler.arguments.emplace_back("-fPIC");
  runTool(folder.locate(compiler));
  const SharedBytes object = readResult(compiler.program, folder.path() / "code.o");
  source.file = SharedBytes({object.span().begin(), object.span().end()});
  return source;
}

}  // namespace ingot
