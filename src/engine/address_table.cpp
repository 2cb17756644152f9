#include "engine/address_table.hpp"

#include <algorithm>
#include <numeric>

namespace plumb::core {

void AddressTable::Writer::add(EndpointAddress address, int domain) {
  rows_.push_back({address.process, node_digest(address.node), addresses_.size(), domain});
  address.representation = {};
  const ByteString encoded = encode(address);
  addresses_.insert(addresses_.end(), encoded.begin(), encoded.end());
}

ByteString AddressTable::Writer::finish() const {
  std::vector<int> sorted(rows_.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::sort(sorted.begin(), sorted.end(),
            [this](int one, int other) { return rows_[one].process < rows_[other].process; });

  const std::uint64_t rows_end = kCountBytes + kRowBytes * rows_.size();
  WireWriter writer;
  writer.put(std::uint64_t{rows_.size()});
  for (std::size_t entry = 0; entry < rows_.size(); ++entry) {
    const Row& row = rows_[entry];
    writer.put(row.process).put(row.node).put(rows_end + row.address_start);
    writer.put(row.domain).put(sorted[entry]);
  }
  ByteString image = writer.take();
  image.insert(image.end(), addresses_.begin(), addresses_.end());
  return image;
}

std::optional<int> AddressTable::find(ProcessId wanted) const {
  for (int low = 0, high = size(); low < high;) {
    const int middle = std::midpoint(low, high - 1);
    const int entry = field<int>(middle, kSorted);
    if (process(entry) == wanted) return entry;
    if (process(entry) < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return std::nullopt;
}

EndpointAddress AddressTable::address(int entry) const {
  Result<EndpointAddress> decoded =
      decode_address(image_.subspan(field<std::uint64_t>(entry, kAddress)));
  return decoded.ok() ? std::move(*decoded) : EndpointAddress();
}

}  // namespace plumb::core
