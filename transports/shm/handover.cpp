#include "transports/shm/handover.hpp"

#include <sys/stat.h>

namespace plumb::core::shm {

Handover::Handover(std::chrono::milliseconds limit) : limit_(limit) {
  struct stat user {};
  struct stat pid {};
  if (::stat("/proc/self/ns/user", &user) != 0 || ::stat("/proc/self/ns/pid", &pid) != 0) return;
  offer_ = HandoverOffer{user.st_ino, pid.st_ino, DescriptorSource::random()};
}

Status Handover::meet(const HandoverOffer& theirs, const FileKey& inbox) {
  if (offer_.user_namespace == 0 || theirs.user_namespace == 0) return {};
  // A FileKey names its owner by a pid, which would here be a stranger's or this process's own.
  if (theirs.pid_namespace != offer_.pid_namespace) {
    return fail(Code::unreachable,
                "the peer is in another pid namespace; run the ranks of a node in one");
  }
  if (theirs.user_namespace == offer_.user_namespace) {
    remove_descriptor_source(inbox.pid);  // That of an earlier process with this pid.
    return {};
  }
  // First, since the peer is waiting for it just as this process is about to.
  if (!server_) {
    PLUMB_LET(server, DescriptorServer::start(offer_.source));
    server_ = std::move(server);
  }
  return add_descriptor_source(theirs.source, inbox, limit_);
}

}  // namespace plumb::core::shm
