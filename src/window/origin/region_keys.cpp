#include "window/origin/region_keys.hpp"

#include <algorithm>

namespace plumb::core {
namespace {

void send_release(Engine& engine, Peer& to, std::uint64_t context, std::uint64_t number) {
  if (!to.gone.ok()) return;
  engine.append(to, {.kind = MessageKind::release_key, .context = context, .argument = number});
}

}  // namespace

RegionKeys::RegionKeys(KeyDirectory& directory, const Team& team, int rank, CopyBatches& batches)
    : directory_(directory), team_(team), peer_(team.peer(rank)), batches_(batches) {
  directory_.all_[{peer_.id, team_.context()}] = this;
}

RegionKeys::~RegionKeys() {
  directory_.all_.erase({peer_.id, team_.context()});
  std::erase(directory_.releasing_, this);
}

const RegionKeys::Key* RegionKeys::key_at(std::uint64_t address) const {
  const auto above = keys_.upper_bound(address);
  if (above == keys_.begin()) return nullptr;
  const Key& key = std::prev(above)->second;
  return key.bounds.holds(address, 1) ? &key : nullptr;
}

const RegionKeys::Key* RegionKeys::find(const Access& access) const {
  const std::uint64_t first = access.target_first();
  const Key* key = key_at(first);
  const Footprint& footprint = access.target.footprint;
  return key != nullptr && key->bounds.holds(first, footprint.end - footprint.first) ? key
                                                                                     : nullptr;
}

void RegionKeys::request(const Access& access) {
  const std::uint64_t first = access.target_first();
  if (key_at(first) != nullptr || !peer_.gone.ok()) return;
  team_.engine().append(peer_, {.kind = MessageKind::want_key,
                                .context = team_.context(),
                                .offset = first,
                                .argument = static_cast<std::uint64_t>(team_.rank())});
}

void RegionKeys::take_grant(const MessageHeader& header, ConstBytes payload) {
  WireReader reader(payload);
  Key key{{header.offset, reader.get<std::uint64_t>()}, nullptr};
  if (!reader.finished()) {
    key.destination = std::make_shared<CopyBatches::Destination>(reader.get_bytes());
  }
  if (reader.finished()) keys_.try_emplace(header.offset, std::move(key));
}

// The key ends in release_unused(), since a handler may not call the transport.
void RegionKeys::take_revocation(const MessageHeader& header) {
  auto node = keys_.extract(header.offset);
  revoked_.push_back({header.argument, node ? std::move(node.mapped().destination) : nullptr});
}

bool RegionKeys::release_unused() {
  if (revoked_.empty()) return false;
  // No flush may come to do this. A failed copy is reported by the one that does.
  (void)batches_.has_drained();
  const auto is_released = [this](const Revoked& key) {
    if (key.destination.use_count() > 1) return false;
    send_release(team_.engine(), peer_, team_.context(), key.number);
    return true;
  };
  if (std::erase_if(revoked_, is_released) == 0) return false;
  team_.engine().push(peer_);
  return true;
}

void KeyDirectory::handle(Peer& from, const MessageHeader& header, ConstBytes payload) {
  const auto found = all_.find({from.id, header.context});
  const bool grants = header.kind == MessageKind::grant_key;
  if (found == all_.end()) {  // The window has ended here, and its keys with it.
    if (!grants) send_release(engine_, from, header.context, header.argument);
    return;
  }
  RegionKeys& keys = *found->second;
  if (grants) return keys.take_grant(header, payload);
  keys.take_revocation(header);
  if (std::find(releasing_.begin(), releasing_.end(), &keys) == releasing_.end()) {
    releasing_.push_back(&keys);
  }
}

[[gnu::noinline]] bool KeyDirectory::release_unused() {
  bool released = false;
  for (RegionKeys* keys : releasing_) released |= keys->release_unused();
  std::erase_if(releasing_, [](const RegionKeys* keys) { return keys->revoked_.empty(); });
  return released;
}

}  // namespace plumb::core
