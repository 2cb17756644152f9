#pragma once

#include <cstdint>
#include <optional>

#include "datatype/element.hpp"
#include "datatype/layout.hpp"
#include "wire/message.hpp"

namespace plumb::core {

enum class Verb : std::uint8_t { put, get, accumulate, get_accumulate, compare_and_swap };

// Every route has taken a source of up to this many bytes when the call returns. Only the native
// API promises that.
inline constexpr std::uint64_t kShortSourceBytes = 64;

// One call of the program. The core checks every field, and keeps the layouts alive for as long as
// it needs them.
struct Operation {
  Verb verb = Verb::put;
  Op op = Op::replace;  // For the two accumulates.

  int rank = 0;
  std::int64_t displacement = 0;  // In the target's unit; an address in a dynamic window.
  Shape target{};

  const void* source = nullptr;  // What is put or accumulated. Unused by get and no_op.
  Shape source_shape{};
  void* result = nullptr;  // Receives what a get or a fetching atomic reads.
  Shape result_shape{};
  const void* compare = nullptr;  // One element.

  // Of a put: raised once the data is there. If there is none, it follows all earlier operations.
  std::optional<Signal> signal{};
};

// The usual call, as the hot paths take it: the same adjacent elements at every end.
struct PlainOperation {
  Verb verb = Verb::put;
  Op op = Op::replace;
  Element element = Element::byte;
  int rank = 0;
  std::int64_t displacement = 0;
  std::uint64_t count = 0;
  const void* source = nullptr;
  void* result = nullptr;
  const void* compare = nullptr;
  Signal signal{};  // Of a put.

  bool sends() const { return verb != Verb::get && op != Op::no_op; }
  bool fetches() const { return verb != Verb::put && verb != Verb::accumulate; }
};

}  // namespace plumb::core
