#include "transports/shm/inbox.hpp"

#include "memory/file_key.hpp"
#include "wire/codec.hpp"

namespace plumb::core::shm {

ByteString encode(const InboxKeys& keys) {
  WireWriter writer;
  put_file_key(writer, keys.inbox);
  put_file_key(writer, keys.doorbell);
  const HandoverOffer& offer = keys.handover;
  writer.put(offer.user_namespace).put(offer.pid_namespace).put(offer.source.name);
  for (const std::uint64_t half : offer.source.secret) writer.put(half);
  return writer.take();
}

Result<InboxKeys> decode_inbox_keys(ConstBytes bytes) {
  WireReader reader(bytes);
  const auto word = [&] { return reader.get<std::uint64_t>(); };
  InboxKeys keys{get_file_key(reader), get_file_key(reader)};
  keys.handover = {word(), word(), {keys.inbox.pid, word(), {word(), word()}}};
  if (!reader.finished()) return fail(Code::protocol, "the peer's shm address is malformed");
  return keys;
}

Result<MappedInbox> MappedInbox::of(const SharedFile& file) {
  PLUMB_LET(mapping, file.map(0, sizeof(Inbox), Alignment::of<Inbox>()));
  return MappedInbox(std::move(mapping));
}

}  // namespace plumb::core::shm
