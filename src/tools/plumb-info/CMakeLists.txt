find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(plumb-info links.cpp main.cpp nodes.cpp survey.cpp text_report.cpp)
target_link_libraries(plumb-info PRIVATE plumb_core CLI11::CLI11 nlohmann_json::nlohmann_json)
list(JOIN PLUMB_MPI_HOSTS "," adapters)
target_compile_definitions(plumb-info PRIVATE
  PLUMB_VERSION_TEXT="${PROJECT_VERSION}"
  PLUMB_BUILD_TYPE="$<CONFIG>"
  PLUMB_BUILD_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  PLUMB_BUILD_SANITIZERS="${PLUMB_SANITIZE}"
  PLUMB_BUILD_ADAPTERS="${adapters}")

install(TARGETS plumb-info)
install(FILES plumb-info.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
