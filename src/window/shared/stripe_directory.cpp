#include "window/shared/stripe_directory.hpp"

namespace plumb::core {

Result<std::shared_ptr<ProcessStripes>> ProcessStripes::create() {
  if (Result<SharedFile> file = SharedFile::create("stripes", sizeof(Stripes)); file.ok()) {
    if (Result<Mapping> memory = file->map(0, sizeof(Stripes), kLineAlignment); memory.ok()) {
      return std::make_shared<ProcessStripes>(std::move(*file), std::move(*memory));
    }
  }
  PLUMB_LET(memory, Mapping::anonymous(sizeof(Stripes), kLineAlignment));
  return std::make_shared<ProcessStripes>(SharedFile(), std::move(memory));
}

std::shared_ptr<const NodeBlock> StripeDirectory::add(NodeBlock block) {
  const auto remove = [this](const NodeBlock* listed) {
    const std::unique_ptr<const NodeBlock> owned(listed);
    const std::lock_guard lock(mutex_);
    blocks_.erase(listed->end());
  };
  std::shared_ptr<const NodeBlock> added(new NodeBlock(std::move(block)), remove);
  const std::lock_guard lock(mutex_);
  blocks_.emplace(added->end(), added.get());
  return added;
}

Result<std::shared_ptr<const ProcessStripes>> StripeDirectory::process_stripes() {
  const std::lock_guard lock(mutex_);
  // Private stripes keep peers from mapping the heap, so they are replaced once nobody uses them.
  if (process_stripes_ == nullptr ||
      (!process_stripes_->file() && process_stripes_.use_count() == 1)) {
    PLUMB_LET(made, ProcessStripes::create());
    process_stripes_ = std::move(made);
  }
  return process_stripes_;
}

StripeRange StripeDirectory::find(std::uintptr_t address) const {
  const std::lock_guard lock(mutex_);
  const auto above = blocks_.upper_bound(address);
  if (above != blocks_.end() && above->second->first() <= address) {
    return above->second->stripes_at(address);
  }
  StripeRange between{.view = {process_stripes_->table(), 0}};
  if (above != blocks_.begin()) between.first = std::prev(above)->first;
  if (above != blocks_.end()) between.end = above->second->first();
  return between;
}

}  // namespace plumb::core
