#include <algorithm>
#include <map>

#include "bootstrap/protocols.hpp"
#include "wire/codec.hpp"

namespace plumb::core {
namespace {

constexpr std::size_t kMostGathered = 2 * kMiB;
// What every rank reads at wire-up is no longer, so none of that has to be kept.
constexpr std::size_t kLeastSlice = 24;

class CallerExchange final : public Exchange {
 public:
  CallerExchange(int rank, int size, FixedAllGather all_gather)
      : rank_(rank), size_(size), all_gather_(std::move(all_gather)) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  // First the lengths, then the bytes, padded to the longest. The caller's all-gather brings every
  // rank's, so long ones come in slices and only what is wanted is kept.
  Status gather(ConstBytes mine, const Wanted& wanted, const Take& take) override {
    ByteString lengths(sizeof(std::uint64_t) * size_);
    PLUMB_TRY(all_gather_(WireWriter().put(std::uint64_t{mine.size()}).take(), lengths));
    const auto length_of = [&lengths](int peer) {
      return load_le<std::uint64_t>(&lengths[sizeof(std::uint64_t) * peer]);
    };
    std::size_t longest = 0;
    for (int peer = 0; peer < size_; ++peer) {
      PLUMB_TRY(check_contribution(peer, length_of(peer)));
      longest = std::max<std::size_t>(longest, length_of(peer));
    }
    if (length_of(rank_) != mine.size()) {
      return fail(Code::argument, "the all-gather did not put rank {}'s bytes in its place", rank_);
    }

    const std::size_t slice = std::min(longest, std::max(kLeastSlice, kMostGathered / size_));
    ByteString padded(mine.begin(), mine.end());
    padded.resize(longest + slice);
    ByteString gathered(slice * size_);
    std::map<int, ByteString> kept;
    std::size_t done = 0;
    do {
      if (slice != 0) PLUMB_TRY(all_gather_(ConstBytes(padded).subspan(done, slice), gathered));
      for (int peer = 0; peer < size_; ++peer) {
        if (!wanted(peer)) continue;
        const ConstBytes theirs = ConstBytes(gathered).subspan(slice * peer, slice);
        if (slice == longest) {
          take(peer, theirs.first(length_of(peer)));
        } else {
          kept[peer].insert(kept[peer].end(), theirs.begin(), theirs.end());
        }
      }
      done += slice;
    } while (done < longest);
    for (const auto& [peer, bytes] : kept) take(peer, ConstBytes(bytes).first(length_of(peer)));
    return {};
  }

 private:
  int rank_;
  int size_;
  FixedAllGather all_gather_;
};

}  // namespace

std::unique_ptr<Exchange> exchange_over(int rank, int size, FixedAllGather all_gather) {
  return std::make_unique<CallerExchange>(rank, size, std::move(all_gather));
}

}  // namespace plumb::core
