#pragma once

#include <map>
#include <string>
#include <vector>

#include "mpi/host_library.hpp"
#include "mpi/synchronized.hpp"

namespace plumb::mpi {

// Error codes that carry plumb's messages, made as the standard provides. Codes cannot be removed
// before MPI 4.1, so each class takes turns with a few. Thread-safe.
class AddedCodes {
 public:
  // Gives the class itself if the host has no code to spare.
  int code_with_text(int error_class, const std::string& text) {
    const auto by_class = by_class_.lock();
    Turns& turns = (*by_class)[error_class];
    if (turns.codes.size() < kCodesPerClass) {
      int code = 0;
      if (PLUMB_HOST(Add_error_code)(error_class, &code) != MPI_SUCCESS) return error_class;
      turns.codes.push_back(code);
    }
    const int code = turns.codes[turns.uses++ % turns.codes.size()];
    PLUMB_HOST(Add_error_string)(code, text.substr(0, MPI_MAX_ERROR_STRING - 1).c_str());
    return code;
  }

 private:
  static constexpr std::size_t kCodesPerClass = 32;
  struct Turns {
    std::vector<int> codes;
    std::size_t uses = 0;
  };

  Synchronized<std::map<int, Turns>> by_class_;
};

}  // namespace plumb::mpi
