#include <cstring>

#include "kernels/copy.hpp"

namespace plumb::core {

void copy_long(void* to, const void* from, std::size_t bytes, InstructionSet /*set*/) {
  std::memmove(to, from, bytes);
}

void copy_long(void* to, const void* from, std::size_t bytes) {
  copy_long(to, from, bytes, best_instruction_set());
}

}  // namespace plumb::core
