#include "window/sync/deferred_lock.hpp"

#include "window/origin/short_record.hpp"

namespace plumb::core {
namespace {

template <class Call>
Status without_lock(EngineLock& lock, Call call) {
  lock.unlock();
  Status status = call();
  lock.lock();
  return status;
}

}  // namespace

bool DeferredLock::try_keep(const Access& access) {
  if (header_ || access.has_request || access.signal || !is_short_record(access)) return false;
  const ShortRecord record = ShortRecord::of(access, 0);  // Routes fills in the context.
  payload_.resize(record.header.payload_bytes);
  record.write_payload(payload_);
  header_ = record.header;
  result_ = record.result;
  return true;
}

// A target that refuses the lock does nothing of the record, so it can be sent again.
Status DeferredLock::take(LockClient& client, Routes& routes, bool unlock, EngineLock& lock) const {
  if (!header_) return without_lock(lock, [&] { return client.acquire(rank_, exclusive_); });
  MessageHeader header = *header_;
  header.flags |=
      kLockFirst | kAcknowledge | (exclusive_ ? kExclusive : 0) | (unlock ? kUnlockAfter : 0);
  auto answer = routes.ask(rank_, header, payload_);
  PLUMB_TRY(routes.await(rank_, *answer, lock));

  if (static_cast<LockWord::Verdict>(answer->argument) != LockWord::Verdict::granted) {
    PLUMB_TRY(without_lock(lock, [&] { return client.acquire(rank_, exclusive_); }));
    header.flags ^= kLockFirst;
    answer = routes.ask(rank_, header, payload_);
    PLUMB_TRY(routes.await(rank_, *answer, lock));
  }
  // A refused operation has an empty answer, and the flush reports its fault.
  if (result_ != nullptr && answer->payload.size() == header.argument) {
    copy_bytes(result_, answer->payload.data(), header.argument);
  }
  return {};
}

}  // namespace plumb::core
