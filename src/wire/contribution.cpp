#include "wire/contribution.hpp"

#include "wire/message.hpp"

namespace plumb::core {

ByteString encode_contribution(const Result<ByteString>& mine) {
  WireWriter writer;
  put_status(writer, mine.status());
  if (mine.ok()) writer.put_raw(*mine);
  return writer.take();
}

Result<std::vector<ByteString>> decode_contributions(std::vector<ByteString> all) {
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    WireReader reader(all[rank]);
    const Status status = get_status(reader);
    if (!status.ok()) return status.within(fmt::format("rank {}", rank));
    all[rank].erase(all[rank].begin(), all[rank].end() - std::ssize(reader.rest()));
  }
  return all;
}

}  // namespace plumb::core
