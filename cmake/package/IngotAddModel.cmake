cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

# ingot_add_model(LIBRARY MODEL file [TARGET preset] [NAME name] [OPTIMIZE speed|ram|size] [WRAPPER] [SEPARATE_WEIGHTS]
#                 [SIGNATURE name] [CUT_INPUTS tensor...] [CUT_OUTPUTS tensor...]
#                 [THEN file...] [FEED input=output...] [FLAGS flag...] [DEPENDS file...])
#
# Compiles a model into the static library LIBRARY. What links that can include NAME.h, and with WRAPPER
# NAME_instance.h. The bundle's files are in the folder that the library's property INGOT_BUNDLE_DIR names.
function(ingot_add_model library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "WRAPPER;SEPARATE_WEIGHTS" "MODEL;TARGET;NAME;OPTIMIZE;SIGNATURE"
    "CUT_INPUTS;CUT_OUTPUTS;THEN;FEED;FLAGS;DEPENDS")
  _ingot_check_arguments()
  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER "${library}" arg_NAME)
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${library}.bundle")
  set(stem "${folder}/${arg_NAME}")

  set(files "${stem}.o" "${stem}.h")
  set(flags --name ${arg_NAME})
  if(DEFINED arg_TARGET)
    list(APPEND flags --target ${arg_TARGET})
  endif()
  if(DEFINED arg_OPTIMIZE)
    list(APPEND flags --optimize ${arg_OPTIMIZE})
  endif()
  if(DEFINED arg_SIGNATURE)
    list(APPEND flags --signature ${arg_SIGNATURE})
  endif()
  list(TRANSFORM arg_CUT_INPUTS PREPEND --cut-input=)
  list(TRANSFORM arg_CUT_OUTPUTS PREPEND --cut-output=)
  list(APPEND flags ${arg_CUT_INPUTS} ${arg_CUT_OUTPUTS})
  if(NOT arg_SEPARATE_WEIGHTS)
    list(APPEND flags --embed-weights)
  endif()
  if(arg_WRAPPER)
    list(APPEND flags --wrapper)
    list(APPEND files "${stem}_instance.c" "${stem}_instance.h")
  endif()

  foreach(model IN LISTS arg_THEN)
    cmake_path(ABSOLUTE_PATH model)
    list(APPEND arg_FLAGS --then "${model}")
    list(APPEND arg_DEPENDS "${model}")
  endforeach()
  foreach(feed IN LISTS arg_FEED)
    list(APPEND arg_FLAGS --feed "${feed}")
  endforeach()

  # The command is a thin layer, which need not change when the compiler does.
  get_target_property(compiler_library Ingot::compiler INGOT_LIBRARY)
  if(NOT compiler_library)
    set(compiler_library Ingot::Ingot)
  endif()
  add_custom_command(OUTPUT ${files}
    COMMAND Ingot::compiler compile "${arg_MODEL}" -o "${folder}" ${flags} ${arg_FLAGS}
    DEPENDS "${arg_MODEL}" ${arg_DEPENDS} "$<TARGET_FILE:Ingot::compiler>" "${compiler_library}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${library}" VERBATIM)

  _ingot_add_library(${library} "${stem}" ${files})
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  set_target_properties(${library} PROPERTIES INGOT_BUNDLE_DIR "${folder}")
endfunction()

# Reads the variables of ingot_add_model.
function(_ingot_check_arguments)
  list(REMOVE_ITEM arg_KEYWORDS_MISSING_VALUES FLAGS DEPENDS)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    list(JOIN arg_UNPARSED_ARGUMENTS " " words)
    set(problem "unknown arguments: ${words}")
  elseif(arg_KEYWORDS_MISSING_VALUES)
    list(GET arg_KEYWORDS_MISSING_VALUES 0 keyword)
    set(problem "${keyword} needs a value")
  elseif(NOT DEFINED arg_MODEL)
    set(problem "give the model's file as MODEL")
  elseif(CMAKE_CROSSCOMPILING AND NOT DEFINED arg_TARGET AND NOT "${arg_FLAGS}" MATCHES "--(target|triple)")
    set(problem "a cross build needs a TARGET, such as cortex-m4; `ingot targets` lists them")
  else()
    return()
  endif()
  message(FATAL_ERROR "ingot_add_model(${library}): ${problem}")
endfunction()

# Makes do with whichever language the project has enabled.
function(_ingot_add_library library stem)
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  elseif(CMAKE_CXX_COMPILER_LOADED)
    set(language CXX)
  else()
    add_library(${library} INTERFACE ${ARGN})
    target_link_libraries(${library} INTERFACE "${stem}.o")
    return()
  endif()
  add_library(${library} STATIC ${ARGN})
  set_source_files_properties("${stem}_instance.c" PROPERTIES LANGUAGE ${language})
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE ${language})

  # A few models call libm, which is not known until they are compiled. Some bare toolchains have none.
  if(UNIX)
    set(has_libm TRUE)
  elseif(CMAKE_${language}_COMPILER_ID MATCHES "GNU|Clang")
    execute_process(COMMAND "${CMAKE_${language}_COMPILER}" -print-file-name=libm.a OUTPUT_VARIABLE libm ERROR_QUIET)
    cmake_path(IS_ABSOLUTE libm has_libm)
  else()
    set(has_libm FALSE)
  endif()
  if(has_libm)
    target_link_libraries(${library} INTERFACE m)
  endif()
endfunction()

cmake_policy(POP)
