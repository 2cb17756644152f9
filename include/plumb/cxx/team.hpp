// Part of <plumb/plumb.hpp>.

#pragma once

#include <plumb/plumb.h>

#include <array>
#include <cstdint>
#include <plumb/cxx/buffer.hpp>
#include <plumb/cxx/error.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace plumb {
namespace detail {

// The data of a collective call, which is one object or a contiguous range.
template <class Data>
auto elements_of(Data& data) {
  if constexpr (std::ranges::borrowed_range<Data&>) {
    static_assert(std::ranges::contiguous_range<Data>, "a collective call needs contiguous data");
    require_transferable<std::ranges::range_value_t<Data>>();
    return std::span(data);
  } else {
    require_transferable<std::remove_const_t<Data>>();
    return std::span(std::addressof(data), 1);
  }
}

}  // namespace detail

// Owns a team. The default one is null.
class team {
 public:
  team() = default;
  // Takes over a handle of the C API.
  explicit team(plumb_team handle) : handle_(handle) {}
  team(team&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  team& operator=(team other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~team() { plumb_team_free(&handle_); }

  // A team of the processes that `all_gather(const void* mine, void* all, int64_t bytes)` joins.
  // It returns 0 for success.
  template <class AllGather>
  static team create(int rank, int size, AllGather all_gather) {
    const auto call = [](const void* mine, void* all, std::int64_t bytes, void* context) -> int {
      return (*static_cast<AllGather*>(context))(mine, all, bytes);
    };
    team made;
    check(plumb_team_create(rank, size, call, &all_gather, &made.handle_));
    return made;
  }

  team split(int color, int key = 0) const {
    team part;
    check(plumb_team_split(handle_, color, key, &part.handle_));
    return part;
  }

  explicit operator bool() const { return handle_.id != 0; }
  plumb_team handle() const { return handle_; }
  int rank() const { return checked(plumb_team_rank(handle_)); }
  int size() const { return checked(plumb_team_size(handle_)); }

  std::string transports(int rank) const {
    std::array<char, 256> text{};
    check(plumb_team_transports(handle_, rank, text.data(), text.size()));
    return text.data();
  }

  void barrier() const { check(plumb_barrier(handle_)); }

  // `data` is one object or a contiguous range, of the same size on every rank.
  template <class Data>
  void broadcast(int root, Data&& data) const {
    static_assert(std::is_lvalue_reference_v<Data> || std::ranges::borrowed_range<Data>,
                  "broadcast writes into its data, which cannot be a temporary");
    const auto all = detail::elements_of(data);
    check(plumb_broadcast(handle_, root, all.data(), std::ssize(std::as_bytes(all))));
  }

  // Every rank's object or range, one after another.
  template <class Data>
  [[nodiscard]] auto all_gather(const Data& data) const {
    const auto mine = detail::elements_of(data);
    using element = typename decltype(mine)::value_type;
    static_assert(!std::is_same_v<element, bool>,
                  "std::vector<bool> is not contiguous; gather a char instead");
    std::vector<element> all(mine.size() * static_cast<std::size_t>(size()));
    check(plumb_all_gather(handle_, mine.data(), all.data(), std::ssize(std::as_bytes(mine))));
    return all;
  }

  // `blocks` is a contiguous range with as many elements for each rank. Returns those that the
  // ranks have for this one.
  template <class Data>
  [[nodiscard]] auto all_to_all(const Data& blocks) const {
    const auto mine = detail::elements_of(blocks);
    using element = typename decltype(mine)::value_type;
    static_assert(!std::is_same_v<element, bool>,
                  "std::vector<bool> is not contiguous; send a char instead");
    std::vector<element> all(mine.size());
    // A length that does not divide is refused as a negative one is, on every rank.
    const bool divides = std::ssize(mine) % size() == 0;
    const plumb_status status = plumb_all_to_all(
        handle_, mine.data(), all.data(), divides ? std::ssize(std::as_bytes(mine)) / size() : -1);
    if (!divides)
      throw error(PLUMB_ERR_SIZE, "plumb::team::all_to_all: give as many elements for each rank");
    check(status);
    return all;
  }

  // Takes an object or a container by value and returns the result. A span is reduced in place.
  template <class Data, plumb_op Op>
  [[nodiscard]] Data all_reduce(Data data, operation<Op> /*op*/) const {
    static_assert(Op > PLUMB_REPLACE, "no_op and replace are not reductions");
    const auto all = detail::elements_of(data);
    using element = typename decltype(all)::value_type;
    detail::require_reducible<element, Op>();
    check(plumb_all_reduce(handle_, all.data(), std::ssize(all), element_type<element>, Op));
    return data;
  }

 private:
  friend class job;

  static int checked(int figure) {
    check(figure < 0 ? PLUMB_ERR_HANDLE : PLUMB_OK);
    return figure;
  }

  plumb_team handle_{};
};

// This process's part in the launcher's job: plumb_init() and plumb_finalize(). While an exception
// passes, it does not finalize, and the launcher ends the job when this process exits.
class job {
 public:
  job() { check(plumb_init(&world_.handle_)); }
  job(const job&) = delete;
  job& operator=(const job&) = delete;
  ~job() {
    world_.handle_ = {};
    if (!detector_.unwinding()) detail::check_or_abort(plumb_finalize());
  }

  const team& world() const { return world_; }

 private:
  team world_;
  detail::unwind_detector detector_;
};

}  // namespace plumb
