// Part of <plumb/plumb.hpp>.

#pragma once

#include <plumb/plumb.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <plumb/cxx/atomic.hpp>
#include <plumb/cxx/buffer.hpp>
#include <plumb/cxx/epoch.hpp>
#include <plumb/cxx/error.hpp>
#include <plumb/cxx/in_caller.hpp>
#include <plumb/cxx/request.hpp>
#include <plumb/cxx/team.hpp>
#include <span>
#include <string>
#include <utility>

namespace plumb {

// Owns a window of elements of T, aligned to at least alignof(T). The default one is null.
//
// An operation's target is an index, an address in a dynamic window, or layout::at(). Its buffers
// are each a T, a contiguous range of T, or layout::over(), and must last until it completes. But
// a source of up to 64 bytes is the caller's again at once, so it may be a temporary.
template <class T>
class window {
  static_assert((detail::require_transferable<T>(), true));
  using target = detail::target<T>;
  using source_buffer = detail::buffer<const T>;
  using result_buffer = detail::buffer<T>;

 public:
  // Making and freeing a window are collective ----------------------------------------------------

  static window allocate(const team& ranks, std::int64_t count, const std::string& info = {}) {
    return allocated_by(plumb_window_allocate, ranks, count, info);
  }
  static window allocate_shared(const team& ranks, std::int64_t count,
                                const std::string& info = {}) {
    return allocated_by(plumb_window_allocate_shared, ranks, count, info);
  }
  static window create(const team& ranks, std::span<T> memory, const std::string& info = {}) {
    window made;
    check(plumb_window_create(ranks.handle(), memory.data(), detail::bytes_of<T>(memory.size()),
                              promising_alignment(info).c_str(), &made.handle_));
    made.local_ = memory;
    return made;
  }
  static window create_dynamic(const team& ranks, const std::string& info = {}) {
    window made;
    check(plumb_window_create_dynamic(ranks.handle(), promising_alignment(info).c_str(),
                                      &made.handle_));
    return made;
  }

  window() = default;
  window(window&& other) noexcept
      : handle_(std::exchange(other.handle_, {})), local_(std::exchange(other.local_, {})) {}
  window& operator=(window other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(local_, other.local_);
    return *this;
  }
  // While an exception passes, the window is left open: the other ranks may never come to free it.
  ~window() {
    if (detector_.unwinding()) return;
    // A stale handle means that plumb_finalize() has freed it.
    const plumb_status status = plumb_window_free(&handle_);
    if (status != PLUMB_ERR_HANDLE) detail::check_or_abort(status);
  }

  // Frees it now, and throws where the destructor would end the job.
  void free() {
    check(plumb_window_free(&handle_));
    local_ = {};
  }

  // Memory and settings ---------------------------------------------------------------------------

  explicit operator bool() const { return handle_.id != 0; }
  plumb_window handle() const { return handle_; }

  // This rank's elements.
  std::span<T> local() const { return local_; }

  // Those of `rank`, if this process can load and store them; otherwise empty.
  std::span<T> segment(int rank) const {
    void* base = nullptr;
    std::int64_t bytes = 0;
    check(plumb_window_segment(handle_, rank, &base, &bytes));
    return {static_cast<T*>(base), static_cast<std::size_t>(bytes) / sizeof(T)};
  }

  address<T> attach(std::span<T> memory) const {
    check(plumb_window_attach(handle_, memory.data(), detail::bytes_of<T>(memory.size())));
    return {reinterpret_cast<std::intptr_t>(memory.data())};
  }
  void detach(std::span<T> memory) const { check(plumb_window_detach(handle_, memory.data())); }

  std::string info(const std::string& key) const {
    std::array<char, 256> text{};
    check(plumb_window_get_info(handle_, key.c_str(), text.data(), text.size()));
    return text.data();
  }
  void set_info(const std::string& info) const {
    check(plumb_window_set_info(handle_, info.c_str()));
  }

  // Operations ------------------------------------------------------------------------------------

  PLUMB_IN_CALLER void put(int rank, target to, source_buffer source) const {
    check(are_adjacent(to, source)
              ? plumb_put(handle_, rank, to.offset, source.data, detail::bytes_of<T>(source.count))
              : start_put(rank, to, source, nullptr));
  }

  PLUMB_IN_CALLER void get(int rank, target from, result_buffer result) const {
    check(are_adjacent(from, result) ? plumb_get(handle_, rank, from.offset, result.data,
                                                 detail::bytes_of<T>(result.count))
                                     : start_get(rank, from, result, nullptr));
  }

  template <plumb_op Op>
  PLUMB_IN_CALLER void accumulate(int rank, target to, source_buffer source,
                                  operation<Op> /*op*/) const {
    check(are_adjacent(to, source) ? plumb_accumulate(handle_, rank, to.offset, source.data,
                                                      source.count, element_type<T>, Op)
                                   : start_accumulate<Op>(rank, to, source, nullptr));
  }

  // With one element, this is fetch-and-op.
  template <plumb_op Op>
  PLUMB_IN_CALLER void get_accumulate(int rank, target at, source_buffer source,
                                      result_buffer result, operation<Op> /*op*/) const {
    check(are_adjacent(at, source, result) && source.count == result.count
              ? plumb_get_accumulate(handle_, rank, at.offset, source.data, result.data,
                                     result.count, element_type<T>, Op)
              : start_get_accumulate<Op>(rank, at, source, result, nullptr));
  }

  // Stores `source` if the target equals `compare`.
  template <class Source, class Compare>
  PLUMB_IN_CALLER void compare_and_swap(int rank, detail::place<T> at, Source&& source,
                                        Compare&& compare, T& result) const {
    static_assert(element_type<T> >= PLUMB_BYTE && element_type<T> <= PLUMB_UINT64,
                  "compare_and_swap needs an integer, bool or std::byte");
    static_assert(std::is_convertible_v<Source, T> && std::is_convertible_v<Compare, T>,
                  "compare_and_swap takes single elements");
    check(plumb_compare_and_swap(handle_, rank, at.offset,
                                 source_buffer(std::forward<Source>(source)).data,
                                 source_buffer(std::forward<Compare>(compare)).data,
                                 std::addressof(result), element_type<T>));
  }

  // One element, whose operations return their values. They need a lock on `rank`.
  atomic_ref<T> atomic(int rank, detail::place<T> at) const { return {handle_, rank, at.offset}; }

  // Signals ---------------------------------------------------------------------------------------

  // Puts, and adds to a counter of `rank` once that data is there.
  PLUMB_IN_CALLER void put_signal(int rank, target to, source_buffer source, int signal,
                                  std::int64_t amount = 1) const {
    if (are_adjacent(to, source)) {
      check(plumb_put_signal(handle_, rank, to.offset, source.data,
                             detail::bytes_of<T>(source.count), signal, amount));
    } else {
      check(plumb_put_signal_layout(handle_, rank, to.offset, elements_at(to, source.count),
                                    source.data, source.elements(), signal, amount));
    }
  }
  // Adds to it once all the earlier puts and accumulates to `rank` are there.
  PLUMB_IN_CALLER void signal(int rank, int signal, std::int64_t amount = 1) const {
    check(plumb_signal(handle_, rank, signal, amount));
  }

  // Returns when this rank's counter is at least `count`.
  PLUMB_IN_CALLER void signal_wait(int signal, std::int64_t count) const {
    check(plumb_signal_wait(handle_, signal, count));
  }
  // The same for the first of several. Returns its index in the lists.
  PLUMB_IN_CALLER int signal_wait_any(std::span<const int> signals,
                                      std::span<const std::int64_t> counts) const {
    if (signals.size() != counts.size() || !std::in_range<int>(signals.size())) {
      throw error(PLUMB_ERR_SIZE, "plumb::window::signal_wait_any: give as many counts as signals");
    }
    int which = 0;
    check(plumb_signal_wait_any(handle_, signals.data(), counts.data(),
                                static_cast<int>(signals.size()), &which));
    return which;
  }
  PLUMB_IN_CALLER int signal_wait_any(std::initializer_list<int> signals,
                                      std::initializer_list<std::int64_t> counts) const {
    return signal_wait_any(std::span(signals), std::span(counts));
  }
  PLUMB_IN_CALLER std::int64_t signal_count(int signal) const {
    std::int64_t count = 0;
    check(plumb_signal_count(handle_, signal, &count));
    return count;
  }

  // Operations with a request, under a lock -------------------------------------------------------

  PLUMB_IN_CALLER request rput(int rank, target to, source_buffer source) const {
    plumb_request started{};
    check(start_put(rank, to, source, &started));
    return request(started);
  }

  PLUMB_IN_CALLER request rget(int rank, target from, result_buffer result) const {
    plumb_request started{};
    check(start_get(rank, from, result, &started));
    return request(started);
  }

  template <plumb_op Op>
  PLUMB_IN_CALLER request raccumulate(int rank, target to, source_buffer source,
                                      operation<Op> /*op*/) const {
    plumb_request started{};
    check(start_accumulate<Op>(rank, to, source, &started));
    return request(started);
  }

  template <plumb_op Op>
  PLUMB_IN_CALLER request rget_accumulate(int rank, target at, source_buffer source,
                                          result_buffer result, operation<Op> /*op*/) const {
    plumb_request started{};
    check(start_get_accumulate<Op>(rank, at, source, result, &started));
    return request(started);
  }

  // Synchronization -------------------------------------------------------------------------------

  void fence(int assertions = 0) const { check(plumb_fence(handle_, assertions)); }

  // A fence now, and one when the epoch ends.
  epoch fenced(int assertions = 0) const {
    fence(assertions);
    return {handle_, epoch::kind::fence};
  }

  epoch lock(int rank, int assertions = 0) const {
    check(plumb_lock(handle_, rank, PLUMB_EXCLUSIVE, assertions));
    return {handle_, epoch::kind::lock, rank};
  }
  epoch lock_shared(int rank, int assertions = 0) const {
    check(plumb_lock(handle_, rank, PLUMB_SHARED, assertions));
    return {handle_, epoch::kind::lock, rank};
  }
  // These wait for no holder, and give no epoch if there is one.
  [[nodiscard]] std::optional<epoch> try_lock(int rank, int assertions = 0) const {
    return locked_if_free(rank, PLUMB_EXCLUSIVE, assertions);
  }
  [[nodiscard]] std::optional<epoch> try_lock_shared(int rank, int assertions = 0) const {
    return locked_if_free(rank, PLUMB_SHARED, assertions);
  }
  epoch lock_all(int assertions = 0) const {
    check(plumb_lock_all(handle_, assertions));
    return {handle_, epoch::kind::lock_all};
  }

  // Declare the post first: the access must end before the exposure waits for the neighbors.
  epoch post(std::span<const int> origins, int assertions = 0) const {
    check(plumb_post(handle_, origins.data(), static_cast<int>(origins.size()), assertions));
    return {handle_, epoch::kind::exposure};
  }
  epoch start(std::span<const int> targets, int assertions = 0) const {
    check(plumb_start(handle_, targets.data(), static_cast<int>(targets.size()), assertions));
    return {handle_, epoch::kind::access};
  }

  void flush(int rank) const { check(plumb_flush(handle_, rank)); }
  void flush_all() const { check(plumb_flush_all(handle_)); }
  void flush_local(int rank) const { check(plumb_flush_local(handle_, rank)); }
  void flush_local_all() const { check(plumb_flush_local_all(handle_)); }
  void sync() const { check(plumb_sync(handle_)); }

 private:
  static window allocated_by(decltype(plumb_window_allocate)* allocate_bytes, const team& ranks,
                             std::int64_t count, const std::string& info) {
    window made;
    void* base = nullptr;
    check(allocate_bytes(ranks.handle(), detail::bytes_of<T>(count), alignof(T), info.c_str(),
                         &base, &made.handle_));
    made.local_ = {static_cast<T*>(base), static_cast<std::size_t>(count)};
    return made;
  }

  std::optional<epoch> locked_if_free(int rank, plumb_lock_kind kind, int assertions) const {
    bool acquired = false;
    check(plumb_try_lock(handle_, rank, kind, assertions, &acquired));
    if (!acquired) return std::nullopt;
    return epoch(handle_, epoch::kind::lock, rank);
  }

  static std::string promising_alignment(const std::string& info) {
    return std::string("plumb_assert_alignment=")
        .append(std::to_string(alignof(T)))
        .append(";")
        .append(info);
  }

  static bool are_adjacent(const auto&... ends) { return ((ends.layout.id == 0) && ...); }

  static plumb_layout elements_at(const target& at, std::int64_t count) {
    return at.layout.id != 0 ? at.layout : detail::adjacent<T>(count);
  }

  PLUMB_IN_CALLER plumb_status start_put(int rank, target to, source_buffer source,
                                         plumb_request* started) const {
    return plumb_put_layout(handle_, rank, to.offset, elements_at(to, source.count), source.data,
                            source.elements(), started);
  }

  PLUMB_IN_CALLER plumb_status start_get(int rank, target from, result_buffer result,
                                         plumb_request* started) const {
    return plumb_get_layout(handle_, rank, from.offset, elements_at(from, result.count),
                            result.data, result.elements(), started);
  }

  template <plumb_op Op>
  PLUMB_IN_CALLER plumb_status start_accumulate(int rank, target to, source_buffer source,
                                                plumb_request* started) const {
    static_assert(Op != PLUMB_NO_OP, "no_op is only for get_accumulate");
    detail::require_reducible<T, Op>();
    return plumb_accumulate_layout(handle_, rank, to.offset, elements_at(to, source.count),
                                   source.data, source.elements(), Op, started);
  }

  template <plumb_op Op>
  PLUMB_IN_CALLER plumb_status start_get_accumulate(int rank, target at, source_buffer source,
                                                    result_buffer result,
                                                    plumb_request* started) const {
    detail::require_reducible<T, Op>();
    return plumb_get_accumulate_layout(handle_, rank, at.offset, elements_at(at, result.count),
                                       source.data, source.elements(), result.data,
                                       result.elements(), Op, started);
  }

  plumb_window handle_{};
  std::span<T> local_;
  detail::unwind_detector detector_;
};

}  // namespace plumb
