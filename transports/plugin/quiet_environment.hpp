#pragma once

#include <vector>

namespace plumb::core {

// The fabrics' libraries take over signals and patch mmap as they load, unless variables tell them
// not to. This sets those variables while it lives. It leaves alone what the user has set, and a
// library that the program or its MPI has loaded already.
class QuietEnvironment {
 public:
  QuietEnvironment();
  QuietEnvironment(const QuietEnvironment&) = delete;
  QuietEnvironment& operator=(const QuietEnvironment&) = delete;
  ~QuietEnvironment();

 private:
  std::vector<const char*> added_;
};

}  // namespace plumb::core
