# Tests of the build itself: that its flags reach every file, and that its checkers catch faults.

function(plumb_build_test name)
  add_test(NAME build.${name} COMMAND ${ARGN})
  set_tests_properties(build.${name} PROPERTIES TIMEOUT 60 LABELS "quick;threads;cross")
endfunction()

# The flags are spelt out again on purpose: a slip in Options.cmake must not carry over.
set(everywhere "-Wall -Wextra -Wshadow -Wcast-align")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  string(APPEND everywhere "=strict")
endif()
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  string(APPEND everywhere " -Werror")
endif()
if(PLUMB_SANITIZE)
  string(APPEND everywhere " -fsanitize=${PLUMB_SANITIZE} -fno-sanitize-recover=all")
  set(unoptimised "--unoptimised=${PROJECT_SOURCE_DIR}/src/tools")
endif()
set(product "$<$<CONFIG:Release>:-O3>")
if("$CACHE{CMAKE_INTERPROCEDURAL_OPTIMIZATION}" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  string(APPEND product " -flto=auto")
endif()
if(NOT CMAKE_CROSSCOMPILING)
  set(complete --complete)
endif()
plumb_build_test(compile_commands
  "${PLUMB_TEST_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/check_compile_commands.py"
  "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}" "--everywhere=${everywhere}"
  "--product=${product}" ${unoptimised} ${complete})

add_executable(canary canary.c)
target_link_libraries(canary PRIVATE Threads::Threads)

# The canary must die of `fault` with this report. The shell keeps a signal from CTest, which would
# count it as a failure whatever was printed.
function(plumb_canary fault report)
  plumb_build_test(canary.${fault} sh -c [[ulimit -c 0 && "$@" || echo "status $?"]] sh
                   ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:canary> ${fault})
  set_tests_properties(build.canary.${fault} PROPERTIES
    PASS_REGULAR_EXPRESSION "${report}" FAIL_REGULAR_EXPRESSION survived
    ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
endfunction()

if(PLUMB_SANITIZE MATCHES undefined)
  plumb_canary(misaligned "runtime error: load of misaligned address")
  plumb_canary(null "runtime error: null pointer passed as argument 2")
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL sparc64)
  plumb_canary(misaligned "Bus error")
endif()
if(PLUMB_SANITIZE MATCHES address)
  plumb_canary(overrun "AddressSanitizer: heap-buffer-overflow")
endif()
if(PLUMB_SANITIZE MATCHES thread)
  plumb_canary(race "ThreadSanitizer: data race")
endif()

# The next test builds it, so it has no compile command for clang-tidy to trip over.
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  add_library(cast_canary OBJECT EXCLUDE_FROM_ALL cast_canary.c)
  set_target_properties(cast_canary PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  plumb_build_test(canary.cast "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" -t cast_canary)
  set_tests_properties(build.canary.cast PROPERTIES
    PASS_REGULAR_EXPRESSION "error: cast .*increases required alignment" RUN_SERIAL ON)
endif()

# The native rank is taken to be x86-64, from which sparc64 differs in its byte order and aarch64 in
# the format of long double.
if(CMAKE_CROSSCOMPILING AND CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL x86_64 AND TARGET hello)
  set(difference_sparc64 "endian")
  set(difference_aarch64 "long.double")
  plumb_build_test(mixed_job "${CMAKE_CURRENT_SOURCE_DIR}/mixed_job_test.sh"
                   "${difference_${CMAKE_SYSTEM_PROCESSOR}}" $<TARGET_FILE:plumbrun>
                   "${PLUMB_NATIVE_BUILD}/examples/hello" ${CMAKE_CROSSCOMPILING_EMULATOR}
                   $<TARGET_FILE:hello>)
endif()
