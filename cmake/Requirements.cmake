# Tells the user what the build lacks, all at once and by Debian's names.

# ingot_require(VARIABLE PACKAGE): notes PACKAGE as missing unless VARIABLE is true.
function(ingot_require variable package)
  if(NOT ${variable})
    set_property(GLOBAL APPEND PROPERTY INGOT_MISSING_PACKAGES ${package})
  endif()
endfunction()

function(ingot_require_header header package)
  string(MAKE_C_IDENTIFIER INGOT_FOLDER_OF_${header} folder)
  find_path(${folder} ${header})
  mark_as_advanced(${folder})
  ingot_require(${folder} ${package})
endfunction()

function(ingot_stop_if_any_missing)
  get_property(missing GLOBAL PROPERTY INGOT_MISSING_PACKAGES)
  if(missing)
    list(REMOVE_DUPLICATES missing)
    list(JOIN missing " " missing)
    message(FATAL_ERROR "Ingot needs packages that are not installed. On Debian or Ubuntu:\n"
                        "  sudo apt-get install ${missing}\n")
  endif()
endfunction()

function(ingot_require_compiler)
  if(NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CXX})
    find_program(compiler NAMES c++ g++ clang++ NO_CACHE)
    ingot_require(compiler g++)
    ingot_stop_if_any_missing()
  endif()
endfunction()
