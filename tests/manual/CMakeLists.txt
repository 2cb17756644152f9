# Compiles and runs every block of C and C++ on these pages. Each is a whole program.

if(NOT PLUMB_FULL_SUITE)
  return()
endif()
include(../native/NativeTest.cmake)

# A short program lets plumb::error leave main, which prints its message and ends the job.
file(CONFIGURE OUTPUT .clang-tidy
     CONTENT "InheritParentConfig: true\nChecks: -bugprone-exception-escape\n")

foreach(page IN ITEMS README.md docs/tutorial.md docs/api.md docs/api-cxx.md docs/alignment.md
                      docs/signals.md)
  set(path "${PROJECT_SOURCE_DIR}/${page}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  cmake_path(GET page STEM stem)
  file(READ "${path}" rest)
  set(number 0)
  while(rest MATCHES "\n```(c|cpp)\n([^`]|`[^`])*```")
    set(language ${CMAKE_MATCH_1})
    set(block "${CMAKE_MATCH_0}")
    string(REPLACE "${block}" "" rest "${rest}")
    string(REGEX REPLACE "\n```[a-z]*" "\n" code "${block}")
    math(EXPR number "${number} + 1")
    set(program manual_${stem}_${number})
    file(CONFIGURE OUTPUT ${program}.${language} CONTENT "@code@" @ONLY)

    add_executable(${program} "${CMAKE_CURRENT_BINARY_DIR}/${program}.${language}")
    target_link_libraries(${program} PRIVATE plumb::plumb)
    plumb_native_test(NAME manual.${stem}.${number} RANKS 3 COMMAND $<TARGET_FILE:${program}>
                      COUNTS rounds>0)
  endwhile()
  if(number EQUAL 0)
    message(FATAL_ERROR "${page} has no program; take it off this list")
  endif()
endforeach()
