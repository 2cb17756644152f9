#include <sys/stat.h>

#include <cstdlib>
#include <string>

#include "bootstrap/marks.hpp"
#include "bootstrap/pmi_channel.hpp"

namespace plumb::core {
namespace {

class HydraMarks final : public Marks {
 public:
  explicit HydraMarks(int socket) : channel_(socket) {}

  Status mark(int rank, RankMark own) {
    PLUMB_TRY(channel_.ask("init pmi_version=1 pmi_subversion=1", "response_to_init"));
    PLUMB_LET(store, channel_.ask("get_my_kvsname", "my_kvsname"));
    store_ = store.field("kvsname").value_or("");
    return channel_
        .ask(fmt::format("put {} value={}", place(rank), static_cast<int>(own)), "put_result")
        .status();
  }

  bool borrows_socket() const override { return true; }

  RankMark read(int rank) override {
    const std::optional<PmiLine> answer = answer_to(fmt::format("get {}", place(rank)));
    if (answer && !answer->succeeded()) return RankMark::absent;
    const bool profiles =
        answer && answer->number("value") == static_cast<int>(RankMark::profiling);
    return profiles ? RankMark::profiling : RankMark::present;
  }

  // MPICH's Hydra lets a name be published only once, but Intel's does not mind.
  bool claim(std::string_view topic) override {
    return !is_claimed(topic) && !refuses(fmt::format("publish_name {} port=1", service(topic)));
  }

  bool is_claimed(std::string_view topic) override {
    return !refuses(fmt::format("lookup_name {}", service(topic)));
  }

 private:
  std::string service(std::string_view topic) const {
    return fmt::format("service=plumb-{}-{}", topic, store_);
  }

  std::string place(int rank) const {
    return fmt::format("kvsname={} key=plumb-mark-{}", store_, rank);
  }

  bool refuses(std::string_view request) {
    const std::optional<PmiLine> answer = answer_to(request);
    return answer && !answer->succeeded();
  }

  // An answer that came after a time-out would reach the host, so this waits as the host would.
  std::optional<PmiLine> answer_to(std::string_view request) {
    if (!channel_.send(request).ok()) return std::nullopt;
    while (true) {
      const auto line = channel_.receive(std::chrono::hours(1));
      if (!line.ok()) return std::nullopt;
      if (*line) return *line;
    }
  }

  PmiChannel channel_;
  std::string store_;
};

std::optional<int> number_in_variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? parse_decimal(text) : std::nullopt;
}

}  // namespace

std::unique_ptr<Marks> mark_in_hydra(RankMark own) {
  const std::optional<int> socket = number_in_variable("PMI_FD");
  const std::optional<int> rank = number_in_variable("PMI_RANK");
  const bool is_hydra = number_in_variable("MPI_LOCALNRANKS").has_value();
  struct stat file {};
  if (!is_hydra || !socket || !rank || ::fstat(*socket, &file) != 0 || !S_ISSOCK(file.st_mode)) {
    return nullptr;
  }
  auto marks = std::make_unique<HydraMarks>(*socket);
  if (!marks->mark(*rank, own).ok()) return nullptr;
  return marks;
}

}  // namespace plumb::core
