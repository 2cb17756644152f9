#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/arithmetic.hpp"

// A program of one-sided operations, as plain data that every rank holds.

namespace mpitest::model {

inline constexpr int kRanks = 3;
inline constexpr std::size_t kWindowBytes = 192 << 10;

enum class Verb : std::uint8_t { put, get, accumulate, get_accumulate, fetch_and_op, swap };
enum class Sync : std::uint8_t { lock_all, shared_locks, exclusive_locks, fence, post_start };
// What the origin does straight after an operation. All but the first need a passive epoch.
enum class Completion : std::uint8_t { none, request, flush_local, flush };

// How an operation's rows of adjacent elements lie in a buffer.
struct Shape {
  enum class Kind : std::uint8_t { plain, strided, backward, scattered, resized };
  Kind kind = Kind::plain;
  int gap = 0;            // Elements between rows.
  std::size_t first = 0;  // The byte at which its lowest element lies.

  bool operator==(const Shape&) const = default;
};

struct Step {
  int origin = 0;
  int target = 0;
  Verb verb = Verb::put;
  const Predefined* type = nullptr;
  const Reduction* op = nullptr;  // Null unless the verb takes one.
  int rows = 1;
  int row_length = 1;
  Shape source{};
  Shape at_target{};
  Shape result{};
  Completion completion = Completion::none;
  std::uint64_t data_seed = 0;

  bool operator==(const Step&) const = default;
  bool atomic() const { return verb >= Verb::accumulate; }
  bool fetches() const { return verb != Verb::put && verb != Verb::accumulate; }
  bool writes() const { return verb != Verb::get && (op == nullptr || op->handle != MPI_NO_OP); }

  // The position of each row, and the byte offset of each element, in the order of transfer.
  std::vector<int> row_order(const Shape& shape) const;
  std::vector<std::size_t> offsets(const Shape& shape) const;
  std::size_t end_of(const Shape& shape) const;
};

struct Epoch {
  Sync sync = Sync::lock_all;
  std::vector<Step> steps;
};

using Program = std::vector<Epoch>;

// Whether MPI allows `step` after the steps of `epoch`, and leaves it only one outcome.
bool may_follow(const Epoch& epoch, const Step& step);
bool legal(const Program& program);

// Legal, and the same on every platform for the same seed.
Program generate(std::uint64_t seed);

std::string describe(const Program& program);

}  // namespace mpitest::model
