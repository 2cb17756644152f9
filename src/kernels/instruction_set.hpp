#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

// The variants of the kernels. Each is compiled through a function attribute, not a compiler flag,
// so no instruction of a wider set can leak into inline functions that other files share.

namespace plumb::core {

// Each includes those before it.
#if defined(__x86_64__)
enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };
inline constexpr std::array<std::string_view, 3> kInstructionSetNames{"sse2", "avx2", "avx512"};
#define PLUMB_FOR_AVX2 gnu::target("avx2")
#define PLUMB_FOR_AVX512 gnu::target("avx512f,avx512bw,avx512dq,avx512vl")
#else
enum class InstructionSet : std::uint8_t { baseline };
#if defined(__ARM_NEON)
inline constexpr std::array<std::string_view, 1> kInstructionSetNames{"neon"};
#else
inline constexpr std::array<std::string_view, 1> kInstructionSetNames{"baseline"};
#endif
#endif

inline constexpr std::size_t kInstructionSetCount = kInstructionSetNames.size();

InstructionSet detect_instruction_set();

// The widest that this processor and its kernel support.
inline InstructionSet best_instruction_set() {
  static const InstructionSet best = detect_instruction_set();
  return best;
}

// The vector instructions in use, such as "avx2".
inline std::string_view instruction_set() {
  return kInstructionSetNames[static_cast<std::size_t>(best_instruction_set())];
}

}  // namespace plumb::core
