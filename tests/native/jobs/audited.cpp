// Makes calls that the audit must report. audited_test.py finds their lines by the comments.

#include <array>
#include <plumb/plumb.hpp>

// NOLINTNEXTLINE(bugprone-exception-escape): an error is to end the job.
int main() {
  const plumb::job job;
  const int peer = (job.world().rank() + 1) % job.world().size();
  const auto cells =
      plumb::window<double>::allocate(job.world(), 64, "plumb_misaligned_atomics=bounce");
  const plumb_window w = cells.handle();
  alignas(64) std::array<char, 256> bytes{};
  const char* odd = &bytes[2];
  const std::array<double, 4> values{};
  const plumb_layout ints = plumb_contiguous(2, PLUMB_INT32);
  const plumb_layout floats = plumb_contiguous(2, PLUMB_FLOAT);
  const plumb::address<double> askew{4};
  using plumb::check;

  const auto epoch = cells.lock_all();
  for (int i = 0; i < 3; ++i) {
    check(plumb_accumulate(w, peer, 0, odd, 4, PLUMB_DOUBLE, PLUMB_SUM));  // origin
    cells.accumulate(peer, askew, values, plumb::sum);                     // target
    cells.accumulate(peer, 0, values, plumb::sum);
  }
  check(plumb_fetch_and_op(w, peer, 64, &bytes[0], &bytes[129], PLUMB_INT32, PLUMB_SUM));  // result
  check(plumb_compare_and_swap(w, peer, 72, &bytes[0], odd, &bytes[192], PLUMB_INT32));  // compare
  check(plumb_put_layout(w, peer, 128, floats, &bytes[0], ints, nullptr));               // types
  check(plumb_put_layout(w, peer, 256, ints, &bytes[0], ints, nullptr));
}
