// Runs the cases that are named, and says how each one ended.
//
//   tolerance                    prints the host's version, and then the names of the cases
//   tolerance SECONDS_PER_CASE FLAVOR:CASE...
//
// A refusal may leave a host in disorder, so with TOLERANCE_STOP_AT_FAULT set no case follows one.

#include "trial.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace tolerance {
namespace {

std::map<std::string_view, void (*)()>& all_cases() {
  static std::map<std::string_view, void (*)()> cases;
  return cases;
}

// Of the case that is running.
struct Findings {
  int error_class = MPI_SUCCESS;  // Of the first refusal.
  int wrong_data = 0;
};

Findings findings;
Flavor chosen_flavor = Flavor::shared;
MPI_Errhandler window_handler;
MPI_Group other_rank;

template <class Handle>
void note_refusal(Handle* /*object*/, int* code, ...) {
  if (findings.error_class == MPI_SUCCESS) MPI_Error_class(*code, &findings.error_class);
}

int largest(int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

std::string name_of_class(int error_class) {
#define NAMED(name) \
  { name, #name }
  const std::map<int, std::string> names{
      NAMED(MPI_ERR_ARG),        NAMED(MPI_ERR_ASSERT),    NAMED(MPI_ERR_BASE),
      NAMED(MPI_ERR_BUFFER),     NAMED(MPI_ERR_COMM),      NAMED(MPI_ERR_COUNT),
      NAMED(MPI_ERR_DISP),       NAMED(MPI_ERR_GROUP),     NAMED(MPI_ERR_INFO_VALUE),
      NAMED(MPI_ERR_LOCKTYPE),   NAMED(MPI_ERR_NO_MEM),    NAMED(MPI_ERR_OP),
      NAMED(MPI_ERR_OTHER),      NAMED(MPI_ERR_RANK),      NAMED(MPI_ERR_RMA_ATTACH),
      NAMED(MPI_ERR_RMA_FLAVOR), NAMED(MPI_ERR_RMA_RANGE), NAMED(MPI_ERR_RMA_SYNC),
      NAMED(MPI_ERR_SIZE),       NAMED(MPI_ERR_TRUNCATE),  NAMED(MPI_ERR_TYPE),
      NAMED(MPI_ERR_WIN),        NAMED(MPI_ERR_REQUEST),   NAMED(MPI_ERR_UNKNOWN),
      NAMED(MPI_ERR_INTERN)};
#undef NAMED
  const auto found = names.find(error_class);
  return found != names.end() ? found->second.substr(sizeof "MPI_ERR")
                              : std::to_string(error_class);
}

std::string run(void (*body)()) {
  findings = {};
  body();
  const int error_class = largest(findings.error_class);
  const bool wrong = largest(findings.wrong_data) != 0;
  if (error_class != MPI_SUCCESS) return name_of_class(error_class);
  return wrong ? "wrong" : "ok";
}

void run_all(const std::vector<std::string>& names, unsigned seconds_per_case) {
  const std::map<std::string, Flavor> flavors{
      {"shared", Flavor::shared}, {"allocated", Flavor::allocated}, {"created", Flavor::created}};
  for (const std::string& name : names) {
    const std::size_t colon = name.find(':');
    chosen_flavor = flavors.at(name.substr(0, colon));
    alarm(seconds_per_case);
    const std::string result = run(all_cases().at(name.substr(colon + 1)));
    if (self() == 0) std::cout << "case " << name << " " << result << std::endl;
    barrier();
    if (result != "ok" && std::getenv("TOLERANCE_STOP_AT_FAULT") != nullptr) return;
  }
}

void prepare_world() {
  MPI_Errhandler handler{};
  MPI_Comm_create_errhandler(note_refusal<MPI_Comm>, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);
  MPI_Win_create_errhandler(note_refusal<MPI_Win>, &window_handler);

  MPI_Group world{};
  const int other = peer();
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &other, &other_rank);
  MPI_Group_free(&world);
}

}  // namespace

Case::Case(std::string_view name, void (*body)()) { all_cases()[name] = body; }

int self() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

Flavor usual_flavor() { return chosen_flavor; }
MPI_Group peer_group() { return other_rank; }
void watch(MPI_Win window) { MPI_Win_set_errhandler(window, window_handler); }
bool refused_anywhere() { return largest(findings.error_class) != MPI_SUCCESS; }

void expect(bool right) {
  if (!right) findings.wrong_data = 1;
}

}  // namespace tolerance

int main(int argc, char** argv) {
  using namespace tolerance;
  if (argc < 3) {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    MPI_Get_library_version(version.data(), &length);
    const std::string_view text = version.data();
    std::cout << text.substr(0, text.find('\n')) << "\n";
    for (const auto& listed : all_cases()) std::cout << listed.first << "\n";
    return 0;
  }
  MPI_Init(nullptr, nullptr);
  prepare_world();
  run_all({argv + 2, argv + argc}, std::stoul(argv[1]));
  MPI_Group_free(&other_rank);
  MPI_Errhandler_free(&window_handler);
  MPI_Finalize();
  return 0;
}
