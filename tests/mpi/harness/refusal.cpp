#include "harness/refusal.hpp"

#include <array>

namespace mpitest {
namespace {

std::string text_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return text.data();
}

void set_communicator_handlers(const Job& job, MPI_Errhandler handler) {
  for (MPI_Comm comm : {job.comm, MPI_COMM_WORLD, MPI_COMM_SELF}) {
    MPI_Comm_set_errhandler(comm, handler);
  }
}

}  // namespace

Outcome::Outcome(int code) : message(text_of(code)) { MPI_Error_class(code, &error_class); }

testing::AssertionResult Outcome::is(int expected_class) const {
  if (error_class == expected_class) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected \"" << text_of(expected_class) << "\", not \""
                                     << text_of(error_class) << "\": " << message;
}

testing::AssertionResult Outcome::says(const std::vector<std::string>& words) const {
  if (error_class == MPI_SUCCESS) return testing::AssertionFailure() << "the call succeeded";
  for (const std::string& word : words) {
    if (message.find(word) == std::string::npos) {
      return testing::AssertionFailure() << '"' << word << "\" is not in: " << message;
    }
  }
  return testing::AssertionSuccess();
}

Outcome attempt(const Window& window, const std::function<int()>& call) {
  MPI_Win_set_errhandler(window.handle(), MPI_ERRORS_RETURN);
  Outcome outcome(call());
  MPI_Win_set_errhandler(window.handle(), MPI_ERRORS_ARE_FATAL);
  return outcome;
}

Outcome attempt(const Job& job, const std::function<int()>& call) {
  set_communicator_handlers(job, MPI_ERRORS_RETURN);
  Outcome outcome(call());
  set_communicator_handlers(job, MPI_ERRORS_ARE_FATAL);
  return outcome;
}

Outcome attempt_at_target(const Job& job, const Window& window, int rank,
                          const std::function<int()>& operation) {
  return attempt(window, [&] {
    const int code = operation();
    return code == MPI_SUCCESS && job.is(kDynamic) ? MPI_Win_flush(rank, window.handle()) : code;
  });
}

}  // namespace mpitest
