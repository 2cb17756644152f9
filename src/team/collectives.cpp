#include <algorithm>
#include <bit>

#include "kernels/copy.hpp"
#include "kernels/reduce.hpp"
#include "team/team.hpp"
#include "wire/contribution.hpp"
#include "wire/message.hpp"

namespace plumb::core {
namespace {

// Large data goes in slices, so that what waits in messages stays bounded.
constexpr std::size_t kCollectiveSlice = 256 * kKiB;

Status mismatched_collective(int rank) {
  return fail(Code::sync,
              "rank {} is in another collective call; all ranks must make them in the same order",
              rank);
}

// What the ranks that were heard from have found. Merging is idempotent, as dissemination needs.
struct Consensus {
  Status failure;
  int failed_rank = 0;
  std::uint64_t least_fingerprint = 0;
  std::uint64_t greatest_fingerprint = 0;

  // A plain barrier sends nothing.
  ByteString encode() const {
    if (failure.ok() && greatest_fingerprint == 0) return {};
    WireWriter writer;
    put_status(writer, failure);
    return writer.put(failed_rank).put(least_fingerprint).put(greatest_fingerprint).take();
  }

  [[nodiscard]] bool merge(ConstBytes encoded) {
    WireReader reader(encoded);
    const Status theirs = get_status(reader);
    const int rank = reader.get<int>();
    if (!theirs.ok() && (failure.ok() || rank < failed_rank)) {
      failure = theirs;
      failed_rank = rank;
    }
    least_fingerprint = std::min(least_fingerprint, reader.get<std::uint64_t>());
    greatest_fingerprint = std::max(greatest_fingerprint, reader.get<std::uint64_t>());
    return encoded.empty() || reader.finished();
  }
};

}  // namespace

Status Team::agree(const Status& mine, std::uint64_t fingerprint) {
  Consensus consensus{mine, rank_, fingerprint, fingerprint};
  for (int distance = 1; distance < size(); distance *= 2) {
    PLUMB_LET(heard, shift(distance, consensus.encode()));
    if (!consensus.merge(heard)) return mismatched_collective(rank_at(distance));
  }
  if (!consensus.failure.ok()) {
    return consensus.failure.within(fmt::format("rank {}", consensus.failed_rank));
  }
  if (consensus.least_fingerprint != consensus.greatest_fingerprint) {
    return fail(Code::argument,
                "the ranks differ in arguments that must be the same on all, or are in different "
                "collective calls");
  }
  return {};
}

// Bruck's algorithm: `known[i]` comes from the rank i above this one.
Result<std::vector<ByteString>> Team::gather_everywhere(ByteString mine) {
  std::vector<ByteString> known;
  known.reserve(size());
  known.push_back(std::move(mine));
  for (int distance = 1; distance < size(); distance *= 2) {
    const int count = std::min(distance, size() - distance);
    WireWriter writer;
    for (int i = 0; i < count; ++i) writer.put_bytes(known[i]);
    PLUMB_LET(heard, shift(distance, writer.take()));
    WireReader reader(heard);
    for (int i = 0; i < count; ++i) {
      const ConstBytes bytes = reader.get_bytes();
      known.emplace_back(bytes.begin(), bytes.end());
    }
    if (!reader.finished()) return mismatched_collective(rank_at(distance));
  }
  std::rotate(known.begin(), known.end() - rank_, known.end());
  return known;
}

Result<std::vector<ByteString>> Team::share(const Result<ByteString>& mine) {
  PLUMB_LET(all, gather_everywhere(encode_contribution(mine)));
  return decode_contributions(std::move(all));
}

Status Team::all_gather(ConstBytes mine, Bytes all) {
  const std::size_t step = std::max<std::size_t>(kCollectiveSlice / size(), 64);
  for (std::size_t done = 0; done < mine.size(); done += step) {
    const ConstBytes slice = mine.subspan(done, std::min(step, mine.size() - done));
    PLUMB_LET(slices, gather_everywhere({slice.begin(), slice.end()}));
    for (int rank = 0; rank < size(); ++rank) {
      if (slices[rank].size() != slice.size()) return mismatched_collective(rank);
      copy_bytes(&all[rank * mine.size() + done], slices[rank].data(), slice.size());
    }
  }
  return {};
}

// A binomial tree: a rank's parent is its place, counted from the root, less its lowest set bit.
Status Team::broadcast_slice(Bytes slice, int root) {
  const auto place = static_cast<unsigned>(rank_at(-root));
  const auto ranks = static_cast<unsigned>(size());
  const unsigned reach = place == 0 ? std::bit_ceil(ranks) : place & -place;
  if (place != 0) {
    PLUMB_LET(message, receive_exactly(rank_at(-std::int64_t{reach}), slice.size()));
    copy_bytes(slice.data(), message.data(), slice.size());
  }
  for (unsigned distance = reach / 2; distance > 0; distance /= 2) {
    if (place + distance < ranks) PLUMB_TRY(send(rank_at(distance), slice));
  }
  return {};
}

Status Team::broadcast(Bytes data, int root) {
  for (std::size_t done = 0; done < data.size(); done += kCollectiveSlice) {
    if (done > 0) PLUMB_TRY(barrier());  // Keeps the root from running ahead.
    const std::size_t bytes = std::min(kCollectiveSlice, data.size() - done);
    PLUMB_TRY(broadcast_slice(data.subspan(done, bytes), root));
  }
  return {};
}

// Leaves the result on rank 0.
Status Team::reduce_slice(ByteString& slice, Element element, Op op) {
  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= alignof(std::max_align_t),
                "the kernel needs the messages' storage aligned for every element");
  for (int distance = 1; distance < size(); distance *= 2) {
    if ((rank_ & distance) != 0) return send(rank_ - distance, slice);
    if (rank_ + distance >= size()) continue;
    PLUMB_LET(theirs, receive_exactly(rank_ + distance, slice.size()));
    const std::size_t count = slice.size() / info_of(element).size;
    reduce_kernel(element, op)(slice.data(), 0, theirs.data(), 0, count, 1);
  }
  return {};
}

Status Team::all_reduce(void* data, std::size_t count, Element element, Op op) {
  if (!supports(element, op)) {
    return fail(Code::op, "{} is not defined for {}", name_of(op), info_of(element).name);
  }
  const std::size_t total = count * info_of(element).size;
  for (std::size_t done = 0; done < total; done += kCollectiveSlice) {
    std::byte* const mine = static_cast<std::byte*>(data) + done;
    ByteString slice(std::min(kCollectiveSlice, total - done));
    copy_elements(slice.data(), mine, slice.size(), element);
    PLUMB_TRY(reduce_slice(slice, element, op));
    PLUMB_TRY(broadcast_slice(slice, 0));
    copy_elements(mine, slice.data(), slice.size(), element);
  }
  return {};
}

}  // namespace plumb::core
