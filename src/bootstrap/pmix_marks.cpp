#include <fmt/format.h>

#include <array>
#include <future>
#include <string>
#include <thread>

#include "base/futex.hpp"
#include "bootstrap/marks.hpp"
#include "bootstrap/pmix_library.hpp"

namespace plumb::core {
namespace {

// Ranks leave the host's start-up together and then publish that they are present. Whoever misses a
// rank for a while publishes that it is absent. An entry stays, so a rank that was only slow
// learns the same as the others.
class PmixMarks final : public Marks {
 public:
  PmixMarks(const PmixCalls& calls, const pmix_proc_t& self) : pmix_(calls), self_(self) {}

  void mark(RankMark own) const { publish(mark_name(self_.rank), static_cast<std::uint32_t>(own)); }

  bool borrows_socket() const override { return false; }

  RankMark read(int rank) override {
    const std::string name = mark_name(static_cast<pmix_rank_t>(rank));
    StoredMark entry = look_up(name);
    for (auto pause = std::chrono::milliseconds(1); entry.missing() && Clock::now() < deadline_;
         pause *= 2) {
      std::this_thread::sleep_until(std::min(Clock::now() + pause, deadline_));
      entry = look_up(name);
    }
    if (entry.missing()) {
      publish(name, static_cast<std::uint32_t>(RankMark::absent));
      entry = look_up(name);
    }
    return entry.value ? static_cast<RankMark>(*entry.value) : RankMark::present;
  }

  bool claim(std::string_view topic) override {
    const std::string name = name_of(topic);
    publish(name, self_.rank);
    return look_up(name).value.value_or(self_.rank) == self_.rank;
  }

  bool is_claimed(std::string_view topic) override { return !look_up(name_of(topic)).missing(); }

 private:
  static constexpr std::chrono::seconds kPatience{3};

  struct StoredMark {
    pmix_status_t status = PMIX_ERROR;
    std::optional<std::uint32_t> value;

    // As opposed to a launcher that keeps no names.
    bool missing() const { return status == PMIX_ERR_NOT_FOUND; }
  };

  // Jobs share the store.
  std::string name_of(std::string_view topic) const {
    return fmt::format("plumb.{}.{}", topic, static_cast<const char*>(self_.nspace));
  }
  std::string mark_name(pmix_rank_t rank) const { return name_of(std::to_string(rank)); }

  // Unless the name has an entry: Open MPI 4's server would answer with the newer one.
  void publish(const std::string& name, std::uint32_t value) const {
    if (!look_up(name).missing()) return;
    pmix_info_t entry = pmix_option(name, PMIX_UINT32);
    entry.value.data.uint32 = value;
    pmix_.publish(&entry, 1);
  }

  StoredMark look_up(std::string name) const {
    const auto on_done = [](pmix_status_t status, pmix_pdata_t* entries, std::size_t count,
                            void* promise) {
      StoredMark entry{.status = status, .value = {}};
      if (status == PMIX_SUCCESS && count != 0 && entries->value.type == PMIX_UINT32) {
        entry.value = entries->value.data.uint32;
      }
      std::unique_ptr<std::promise<StoredMark>>(static_cast<std::promise<StoredMark>*>(promise))
          ->set_value(entry);
    };
    auto outcome = std::make_unique<std::promise<StoredMark>>();
    std::future<StoredMark> done = outcome->get_future();
    std::array<char*, 2> names{name.data(), nullptr};
    if (pmix_.lookup(names.data(), nullptr, 0, on_done, outcome.get()) != PMIX_SUCCESS) return {};
    [[maybe_unused]] const auto* const owned_by_callback = outcome.release();
    return done.get();
  }

  PmixCalls pmix_;
  pmix_proc_t self_;
  Clock::time_point deadline_ = Clock::now() + kPatience;
};

}  // namespace

std::unique_ptr<Marks> mark_in_pmix(void* library, RankMark own) {
  const std::optional<PmixCalls> calls = find_pmix_calls(library);
  const auto is_running =
      reinterpret_cast<int (*)()>(calls ? ::dlsym(library, "PMIx_Initialized") : nullptr);
  if (!calls || is_running == nullptr || is_running() == 0) return nullptr;
  // PMIx counts its users, so this pair only tells who the process is.
  pmix_proc_t self{};
  const pmix_status_t joined = calls->init(&self, nullptr, 0);
  calls->finalize(nullptr, 0);
  if (joined != PMIX_SUCCESS) return nullptr;
  auto marks = std::make_unique<PmixMarks>(*calls, self);
  if (own != RankMark::absent) marks->mark(own);
  return marks;
}

}  // namespace plumb::core
