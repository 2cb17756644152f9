#include "team/consensus.hpp"

#include <algorithm>

#include "team/subteam.hpp"

namespace plumb::core {

ByteString Consensus::encode() const {
  if (failure_.ok() && !mixed_ && values_.empty()) return {};
  WireWriter writer;
  put_status(writer, failure_);
  writer.put(failed_rank_).put_flag(mixed_);
  for (const std::uint64_t value : values_) writer.put(value);
  return writer.take();
}

Status Consensus::merge(int rank, ConstBytes theirs) {
  WireReader reader(theirs);
  const Status failure = get_status(reader);
  const int failed_rank = reader.get<int>();
  mixed_ |= reader.get_flag();
  if (!theirs.empty() && !reader.ok()) return mismatched_collective(rank);
  if (!failure.ok() && (failure_.ok() || failed_rank < failed_rank_)) {
    failure_ = failure;
    failed_rank_ = failed_rank;
  }
  mixed_ |= reader.rest().size() != values_.size_bytes();
  for (std::uint64_t& value : values_) value = std::min(value, reader.get<std::uint64_t>());
  return {};
}

Status Consensus::failure() const {
  return failure_.ok() ? Status() : failure_.within(fmt::format("rank {}", failed_rank_));
}

}  // namespace plumb::core
