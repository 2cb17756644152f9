#include "kernels/instruction_set.hpp"

namespace plumb::core {

InstructionSet detect_instruction_set() {
#if defined(__x86_64__)
  __builtin_cpu_init();  // Another library's constructor may call us before the runtime's has run.
  if (!__builtin_cpu_supports("avx2")) return InstructionSet::baseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::baseline;
#endif
}

}  // namespace plumb::core
