#include "diagnosis/check/watchpoints.hpp"

#include <dlfcn.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string_view>
#include <thread>

#include "base/descriptor.hpp"
#include "diagnosis/check/reporter.hpp"

namespace plumb::core::race {
namespace {

// What a hit costs in a virtual machine. No clock of ours sees it, since it falls in the program.
constexpr Time kCostOfHit = 25'000;
// The kernel switches a watchpoint off after so many.
constexpr int kHitsPerArming = 32;

// Elsewhere a watchpoint fires before its instruction, and the kernel does not always step past.
#ifdef __x86_64__
constexpr bool kHasWatchpoints = true;
#else
constexpr bool kHasWatchpoints = false;
#endif

// plumb and the host MPI also move data inside calls that the checker does not see, partly by the
// C library's routines.
bool is_in_program(const void* instruction) {
  Dl_info own{};
  Dl_info found{};
  if (::dladdr(instruction, &found) == 0) return true;
  if (::dladdr(&kHitsPerArming, &own) != 0 && own.dli_fbase == found.dli_fbase) return false;
  std::string_view name = found.dli_fname;
  name.remove_prefix(name.rfind('/') + 1);
  constexpr std::array<std::string_view, 12> kLibraries{
      "libc.so", "libplumb", "libmpi",    "libopen-", "mca_",    "libucp",
      "libuct",  "libucs",   "libfabric", "libasan",  "libtsan", "libclang_rt"};
  return std::none_of(kLibraries.begin(), kLibraries.end(),
                      [name](std::string_view library) { return name.starts_with(library); });
}

}  // namespace

// One perf event, with the ring in which the kernel leaves the instruction of each hit.
class Watchpoints::Watchpoint {
 public:
  static Result<std::unique_ptr<Watchpoint>> open(std::uintptr_t address) {
    if (!kHasWatchpoints) return fail(Code::system, "they are used on x86-64 only");
    perf_event_attr event{};
    event.type = PERF_TYPE_BREAKPOINT;
    event.size = sizeof event;
    event.bp_type = HW_BREAKPOINT_RW;
    event.bp_addr = address;
    event.bp_len = HW_BREAKPOINT_LEN_1;
    event.sample_period = 1;
    event.sample_type = PERF_SAMPLE_IP;
    event.disabled = 1;
    event.exclude_kernel = 1;
    event.exclude_hv = 1;
    const auto opened = ::syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    PLUMB_LET(descriptor, Descriptor::from(static_cast<int>(opened), "perf_event_open"));
    void* ring =
        ::mmap(nullptr, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor.get(), 0);
    if (ring == MAP_FAILED) return fail(Code::system, "their buffer cannot be mapped");
    return std::make_unique<Watchpoint>(address, std::move(descriptor), ring);
  }

  Watchpoint(std::uintptr_t address, Descriptor descriptor, void* ring)
      : address_(address),
        descriptor_(std::move(descriptor)),
        ring_(static_cast<perf_event_mmap_page*>(ring)) {
    ::ioctl(descriptor_.get(), PERF_EVENT_IOC_REFRESH, kHitsPerArming);
  }
  Watchpoint(const Watchpoint&) = delete;
  Watchpoint& operator=(const Watchpoint&) = delete;
  ~Watchpoint() { ::munmap(ring_, ring_bytes()); }

  std::uintptr_t address() const { return address_; }
  bool is_this_threads() const { return thread_ == std::this_thread::get_id(); }
  bool is_spent() const { return hits_ >= kHitsPerArming; }

  // One arming never fills the ring, so no record wraps around.
  template <class Take>
  void drain(Take take) {
    // Acquire: pairs with the kernel's release of the records.
    const std::uint64_t head = std::atomic_ref(ring_->data_head).load(std::memory_order_acquire);
    const std::byte* records = displaced(ring_, static_cast<std::int64_t>(ring_->data_offset));
    while (tail_ + sizeof(Sample) <= std::min<std::uint64_t>(head, ring_->data_size)) {
      Sample sample{};
      std::memcpy(&sample, records + tail_, sizeof sample);
      tail_ += sample.header.size;
      if (sample.header.type != PERF_RECORD_SAMPLE) continue;
      ++hits_;
      take(pointer_to(sample.next_instruction - 1));
    }
  }

 private:
  struct Sample {
    perf_event_header header;
    std::uint64_t next_instruction;
  };

  static std::size_t ring_bytes() { return 2 * static_cast<std::size_t>(::getpagesize()); }

  std::uintptr_t address_;
  Descriptor descriptor_;
  perf_event_mmap_page* ring_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::uint64_t tail_ = 0;
  int hits_ = 0;
};

Watchpoints::Watchpoints() = default;
Watchpoints::~Watchpoints() = default;

void Watchpoints::aim(std::span<const std::uintptr_t> addresses, Time now) {
  addresses = addresses.first(std::min(addresses.size(), kCount));
  for (auto& slot : slots_) {
    if (slot != nullptr && (slot->is_spent() || std::find(addresses.begin(), addresses.end(),
                                                          slot->address()) == addresses.end())) {
      const Budget::Charge charge(budget_);
      slot.reset();
    }
  }
  for (const std::uintptr_t address : addresses) {
    const auto is_there = [=](const auto& slot) { return slot && slot->address() == address; };
    if (std::any_of(slots_.begin(), slots_.end(), is_there)) continue;
    if (is_refused_ || !budget_.allows(now)) return;
    const Budget::Charge charge(budget_);
    Result<std::unique_ptr<Watchpoint>> made = Watchpoint::open(address);
    if (!made.ok()) {
      is_refused_ = true;
      notice(fmt::format(
          "the checker gets no watchpoints ({}), so it sees no loads; it needs perf_event_open, "
          "with kernel.perf_event_paranoid at 2 or less",
          made.status().message()));
      return;
    }
    *std::find(slots_.begin(), slots_.end(), nullptr) = std::move(*made);
  }
}

std::vector<Hit> Watchpoints::take_hits(bool is_polling) {
  std::vector<Hit> hits;
  for (const auto& slot : slots_) {
    if (slot == nullptr || !slot->is_this_threads()) continue;
    const void* previous = nullptr;
    slot->drain([&](const void* instruction) {
      if (!is_polling) budget_.spend(kCostOfHit);
      if (std::exchange(previous, instruction) == instruction) {
        if (!hits.empty() && hits.back().instruction == instruction) hits.back().is_repeated = true;
        return;
      }
      const auto [known, is_new] = in_program_.try_emplace(instruction);
      if (is_new) known->second = is_in_program(instruction);
      if (known->second) hits.push_back({slot->address(), instruction});
    });
  }
  return hits;
}

void Watchpoints::discard_hits() {
  for (const auto& slot : slots_) {
    if (slot == nullptr || !slot->is_this_threads()) continue;
    slot->drain([this](const void*) { budget_.spend(kCostOfHit); });
  }
}

}  // namespace plumb::core::race
