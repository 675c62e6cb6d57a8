// Debian's LLVM is configured for Unix, so its headers would declare that system's types.
#if __has_include(<llvm/Config/llvm-config.h>)
#include <llvm/Config/llvm-config.h>
#undef LLVM_ON_UNIX
#endif
