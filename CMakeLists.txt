cmake_minimum_required(VERSION 3.18)
project(gridspan VERSION 0.1.0 LANGUAGES C)

option(GRIDSPAN_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(GRIDSPAN_TESTS "Build the unit tests, and the hooks that system tests use" OFF)
option(GRIDSPAN_FUZZ "Link the targets in tests/fuzz with libFuzzer, which needs clang" OFF)
option(GRIDSPAN_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE GRIDSPAN_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wvla
  -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
  -fstack-protector-strong $<$<C_COMPILER_ID:GNU>:-Wjump-misses-init>)
add_link_options(-Wl,--as-needed)
if(GRIDSPAN_WERROR)
  add_compile_options(-Werror)
endif()

# Sanitizers come with `common`, which everything links but the static runner.
add_library(sanitizers INTERFACE)
if(GRIDSPAN_SANITIZE)
  set(flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(sanitizers INTERFACE ${flags})
  target_link_options(sanitizers INTERFACE ${flags})
endif()
if(GRIDSPAN_FUZZ)
  target_compile_options(sanitizers INTERFACE -fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.77)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto>=3.0)

# read_literal(FILE VARIABLE) gives a file's text as a string literal of C.
function(read_literal path variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
  set(${variable} "\"${escaped}\"" PARENT_SCOPE)
endfunction()

# unit_test(NAME LIBRARY...) builds tests/unit/test_NAME.c with cmocka.
function(unit_test name)
  if(GRIDSPAN_TESTS)
    add_executable(test_${name} ${PROJECT_SOURCE_DIR}/tests/unit/test_${name}.c)
    target_link_libraries(test_${name} PRIVATE PkgConfig::CMOCKA ${ARGN})
    set_target_properties(test_${name} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
    add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT G_SLICE=always-malloc SKIP_RETURN_CODE 77)
  endif()
endfunction()
if(GRIDSPAN_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  enable_testing()
endif()

foreach(folder common security info-service metasched adapters gateway cli)
  add_subdirectory(${folder})
endforeach()
if(GRIDSPAN_TESTS OR GRIDSPAN_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
