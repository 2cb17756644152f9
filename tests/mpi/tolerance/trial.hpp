#pragma once

#include <mpi.h>

#include <array>
#include <initializer_list>
#include <string_view>

// What the cases share. A case is plain MPI for two ranks, each of which acts on the other. It
// checks no return code: the error handlers note each refusal, and the case goes on to its end.

namespace tolerance {

enum class Flavor { shared, allocated, created, dynamic };

// Registers a case. outcomes.txt says how it ends on each host.
struct Case {
  Case(std::string_view name, void (*body)());
};

#define CASE(name)                        \
  static void name();                     \
  static const Case k##name(#name, name); \
  static void name()

int self();
inline int peer() { return 1 - self(); }
inline void barrier() { MPI_Barrier(MPI_COMM_WORLD); }

// The flavor that the command line asks for.
Flavor usual_flavor();

// Makes a new window's errors count as refusals.
void watch(MPI_Win window);
// Whether a call of this case has been refused on either rank. Collective.
bool refused_anywhere();
// Notes wrong data.
void expect(bool right);

// What a cell of `rank`'s window holds at first.
constexpr int initial(int rank, int cell) { return 100 * (rank + 1) + cell; }

// Sixteen ints on each rank, with a displacement unit of one int.
class Window {
 public:
  static constexpr int kCells = 16;

  // A dynamic one has nothing attached.
  explicit Window(Flavor flavor = usual_flavor(), MPI_Info info = MPI_INFO_NULL);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  operator MPI_Win() const { return handle_; }
  int* cells() const { return cells_; }
  // The address of a cell of the peer, for a dynamic window.
  MPI_Aint peer_address(int cell) const;

  // Returns whether the window is gone.
  bool free();

  // One int. `value` outlives the epoch.
  void put(const int& value, MPI_Aint cell) const;
  void get(int& value, MPI_Aint cell) const;

  // After a barrier, this rank's cells must start with `first` and be unchanged from there on.
  void expect_cells(std::initializer_list<int> first) const;

 private:
  alignas(64) std::array<int, kCells> own_{};
  int* cells_ = own_.data();
  MPI_Aint peer_base_ = 0;
  MPI_Win handle_ = MPI_WIN_NULL;
};

// A lock_all epoch.
class Epoch {
 public:
  explicit Epoch(MPI_Win window) : window_(window) { MPI_Win_lock_all(0, window_); }
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;
  ~Epoch() { MPI_Win_unlock_all(window_); }

 private:
  MPI_Win window_;
};

// A committed datatype, from a constructor and all its arguments but the last.
class Type {
 public:
  template <class Constructor, class... Arguments>
  explicit Type(Constructor construct, Arguments... arguments) {
    construct(arguments..., &handle_);
    MPI_Type_commit(&handle_);
  }
  Type(const Type&) = delete;
  Type& operator=(const Type&) = delete;
  ~Type() { MPI_Type_free(&handle_); }

  operator MPI_Datatype() const { return handle_; }

 private:
  MPI_Datatype handle_ = MPI_DATATYPE_NULL;
};

// The group of the other rank.
MPI_Group peer_group();

// An exposure and an access epoch with that group.
inline void open_both_sides(MPI_Win window) {
  MPI_Win_post(peer_group(), 0, window);
  MPI_Win_start(peer_group(), 0, window);
}

inline void close_both_sides(MPI_Win window) {
  MPI_Win_complete(window);
  MPI_Win_wait(window);
}

// Values to put.
inline constexpr std::array kValues{7, 8, 9, 10};

}  // namespace tolerance
