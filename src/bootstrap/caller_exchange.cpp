#include <algorithm>

#include "bootstrap/protocols.hpp"
#include "wire/codec.hpp"

namespace plumb::core {
namespace {

class CallerExchange final : public Exchange {
 public:
  CallerExchange(int rank, int size, FixedAllGather all_gather)
      : rank_(rank), size_(size), all_gather_(std::move(all_gather)) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  // First the lengths, then the bytes, padded to the longest.
  Result<std::vector<ByteString>> all_gather(ConstBytes mine) override {
    PLUMB_LET(lengths, gather_lengths(mine.size()));
    if (lengths[static_cast<std::size_t>(rank_)] != mine.size()) {
      return fail(Code::argument, "the all-gather did not put rank {}'s bytes in its place", rank_);
    }
    std::vector<ByteString> all(lengths.size());
    const std::size_t longest = *std::max_element(lengths.begin(), lengths.end());
    if (longest == 0) return all;

    ByteString padded(mine.begin(), mine.end());
    padded.resize(longest);
    ByteString gathered(longest * all.size());
    PLUMB_TRY(all_gather_(padded, gathered));
    for (std::size_t peer = 0; peer < all.size(); ++peer) {
      const ConstBytes theirs = ConstBytes(gathered).subspan(peer * longest, lengths[peer]);
      all[peer].assign(theirs.begin(), theirs.end());
    }
    return all;
  }

 private:
  Result<std::vector<std::size_t>> gather_lengths(std::uint64_t mine) {
    ByteString gathered(sizeof mine * static_cast<std::size_t>(size_));
    PLUMB_TRY(all_gather_(WireWriter().put(mine).take(), gathered));
    WireReader reader(gathered);
    std::vector<std::size_t> lengths;
    for (int peer = 0; peer < size_; ++peer) {
      lengths.push_back(reader.get<std::uint64_t>());
      PLUMB_TRY(check_contribution(peer, lengths.back()));
    }
    return lengths;
  }

  int rank_;
  int size_;
  FixedAllGather all_gather_;
};

}  // namespace

std::unique_ptr<Exchange> exchange_over(int rank, int size, FixedAllGather all_gather) {
  return std::make_unique<CallerExchange>(rank, size, std::move(all_gather));
}

}  // namespace plumb::core
