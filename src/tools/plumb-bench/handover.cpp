#include "handover.hpp"

#include <cstring>

#include "timing.hpp"

namespace plumb::bench {
namespace {

enum class Idiom : std::uint8_t { flag, signal };

// One rank's end of the game, under lock_all. The flag follows the data in each rank's memory.
class Player {
 public:
  static constexpr std::int64_t kWindowBytes = kHandoverBytes + sizeof(std::int64_t);

  Player(const BenchJob& job, const CaseWindow& window, Idiom idiom)
      : window_(window),
        idiom_(idiom),
        rank_(job.rank),
        partner_(job.is_origin() ? job.target : BenchJob::kOrigin) {
    const std::int64_t origins = window.start_of(BenchJob::kOrigin);
    const std::int64_t targets = window.start_of(job.target);
    own_start_ = job.is_origin() ? origins : targets;
    partners_start_ = job.is_origin() ? targets : origins;
  }

  // The first cell says whether more follows, and the last has the message's number.
  void send(bool more) {
    const plumb_window window = window_.handle();
    message_.front() = more ? 1 : 0;
    message_.back() = ++sent_;
    if (idiom_ == Idiom::signal) {
      check(plumb_put_signal(window, partner_, partners_start_, message_.data(), kHandoverBytes, 0,
                             1));
      check(plumb_flush_local(window, partner_));
      return;
    }
    check(plumb_put(window, partner_, partners_start_, message_.data(), kHandoverBytes));
    check(plumb_flush(window, partner_));
    check(plumb_accumulate(window, partner_, partners_start_ + kHandoverBytes, &sent_, 1,
                           PLUMB_INT64, PLUMB_REPLACE));
    check(plumb_flush(window, partner_));
  }

  // Returns whether more follows.
  bool receive() {
    ++received_;
    idiom_ == Idiom::signal ? check(plumb_signal_wait(window_.handle(), 0, received_))
                            : poll_flag();
    Message message;
    std::memcpy(message.data(), window_.base(), sizeof message);
    if (message.back() != received_) throw std::runtime_error("the data is wrong after a handover");
    return message.front() != 0;
  }

 private:
  using Message = std::array<std::int64_t, kHandoverBytes / sizeof(std::int64_t)>;

  void poll_flag() const {
    for (std::int64_t flag = 0; flag < received_;) {
      check(plumb_fetch_and_op(window_.handle(), rank_, own_start_ + kHandoverBytes, nullptr, &flag,
                               PLUMB_INT64, PLUMB_NO_OP));
      check(plumb_flush(window_.handle(), rank_));
    }
    check(plumb_sync(window_.handle()));
  }

  const CaseWindow& window_;
  Idiom idiom_;
  int rank_;
  int partner_;
  std::int64_t own_start_ = 0;
  std::int64_t partners_start_ = 0;
  Message message_{};
  std::int64_t sent_ = 0;
  std::int64_t received_ = 0;
};

double round_trip_seconds(const BenchJob& job, WindowKind flavor, Idiom idiom, double budget) {
  CaseWindow window(job, flavor, Player::kWindowBytes);
  Player player(job, window, idiom);
  double seconds = 0;
  check(plumb_lock_all(window.handle(), 0));
  if (job.is_origin()) {
    seconds = median_seconds(budget, [&] {
      player.send(true);
      player.receive();
    });
    player.send(false);
  } else if (job.is_target()) {
    while (player.receive()) player.send(true);
  }
  check(plumb_unlock_all(window.handle()));
  window.free();
  return seconds;
}

}  // namespace

Handover measure_handover(const BenchJob& job, WindowKind flavor, double budget) {
  return {round_trip_seconds(job, flavor, Idiom::flag, budget / 2),
          round_trip_seconds(job, flavor, Idiom::signal, budget / 2)};
}

}  // namespace plumb::bench
