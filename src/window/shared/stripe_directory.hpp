#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "memory/segment.hpp"
#include "window/shared/node_block.hpp"

namespace plumb::core {

// The stripes of all the memory that a process owns outside the segments of windows. Positions are
// its own addresses.
class ProcessStripes {
 public:
  // In a file that peers can map if one can be had, and otherwise in private memory.
  static Result<std::shared_ptr<ProcessStripes>> create();

  ProcessStripes(SharedFile file, Mapping memory)
      : file_(std::move(file)), memory_(std::move(memory)) {}

  Stripes* table() const { return table_in(memory_); }
  std::optional<FileKey> file() const {
    return file_.size() != 0 ? std::optional(file_.key()) : std::nullopt;
  }

  // Aligned: a mapping starts on a page.
  static Stripes* table_in(const Mapping& memory) {
    return static_cast<Stripes*>(static_cast<void*>(memory.data()));
  }

 private:
  SharedFile file_;
  Mapping memory_;
};

// Finds the stripes of any address of this process, so that windows over the same memory use the
// same ones. A segment that a window allocated has them in its Control, and all other memory in
// the ProcessStripes. One per process; thread-safe, under a lock of its own.
class StripeDirectory {
 public:
  // Lists the block for as long as it lives.
  std::shared_ptr<const NodeBlock> add(NodeBlock block);

  // A window over the program's memory keeps them, and only such a window calls find().
  Result<std::shared_ptr<const ProcessStripes>> process_stripes();

  StripeRange find(std::uintptr_t address) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::uintptr_t, const NodeBlock*> blocks_;  // By their ends.
  std::shared_ptr<const ProcessStripes> process_stripes_;
};

}  // namespace plumb::core
