#pragma once

#include <cstdint>
#include <string>

// Places in the user's source, for the tools that name them. All of it is thread-safe.

namespace plumb::core {

// Stands for one line, in this process only. The numbers are small and dense.
using PlaceId = std::uint32_t;
inline constexpr PlaceId kUnknownPlace = 0;

// The user's line of the call that this thread is in, beyond any binding, PMPI tool or header of
// plumb's. A call straight from the user's code costs one look-up after the first time; one through
// a binding unwinds a few frames. Hold no lock: it may take the loader's, or Python's.
PlaceId current_place();

// `address` lies within the instruction, so pass a return address less one.
PlaceId place_of_instruction(const void* address);

// "file:line" where there is debug information, or else code_of(). It has no control characters.
std::string text_of(PlaceId place);

// "module+0xoffset (function)" of an instruction of that line, for addr2line. Empty for Python.
std::string code_of(PlaceId place);

}  // namespace plumb::core
