/* The window lock (window/shared/lock_word.hpp) and lock_all (window/sync/lock_client.cpp), on two
 * ranks' locks. The four processes are a correct MPI program, so they must exclude each other and
 * all end.
 *
 * Time is abstract. A refused attempt is repeated when the lock looks free and its gate open. A
 * waiter closes the gates once at most, which stands for the longer spells in which it leaves
 * them open; and a closed gate opens by itself, at any moment and at the latest when all else waits.
 *
 *   -DBROKEN=1  strict fairness: a gate stays closed until its waiter has the lock
 *   -DBROKEN=2  the lock is taken by a load and a store
 *   -DBROKEN=3  lock_all keeps the locks that it has won after its spell has ended
 */

#define WRITER 255
#define SPELLS 1

byte holders[2];
bool readers_gate[2];
bool writers_gate[2];

/* What the program believes, against which the lock is judged. */
byte reading[2];
byte writing[2];
bool message;

#define IS_GATED(r, exclusive) (exclusive -> !has_waited && writers_gate[r] : readers_gate[r])
#define IS_FREE(word, exclusive) (exclusive -> word == 0 : word != WRITER)
#define TAKEN(word, exclusive) (exclusive -> WRITER : word + 1)

#define LOCALS bool granted, has_waited; byte spells, seen

inline set_gates(r, exclusive, closed) {
  writers_gate[r] = closed;
  if :: exclusive -> readers_gate[r] = closed :: else fi
}

inline try_acquire(r, exclusive) {
  granted = false;
  if
  :: IS_GATED(r, exclusive)
  :: else ->
#if BROKEN == 2
    seen = holders[r];
    if :: IS_FREE(seen, exclusive) -> holders[r] = TAKEN(seen, exclusive); granted = true :: else fi;
#else
    atomic {
      if
      :: IS_FREE(holders[r], exclusive) -> holders[r] = TAKEN(holders[r], exclusive); granted = true
      :: else
      fi
    }
#endif
    if :: granted && has_waited -> set_gates(r, exclusive, false) :: else fi
  fi
}

inline acquire(r, exclusive) {
  do
  :: try_acquire(r, exclusive);
    if
    :: granted -> break
    :: !granted && !IS_GATED(r, exclusive) && IS_FREE(holders[r], exclusive)
    :: !granted && !IS_FREE(holders[r], exclusive) && spells < SPELLS ->
      atomic { has_waited = true; spells++ }
      set_gates(r, exclusive, true)
    fi
  od;
  atomic { has_waited = false; granted = false }
}

inline release(r, exclusive) { holders[r] = (exclusive -> 0 : holders[r] - 1) }

inline begin_reading(r) { atomic { assert(writing[r] == 0); reading[r]++ } }
inline begin_writing(r) { atomic { assert(writing[r] == 0 && reading[r] == 0); writing[r]++ } }

/* Holds every lock until it has the message. */
active proctype all_locker() {
  LOCALS;
  bit next;
  bool held[2];
  do
  :: held[0] && held[1] -> break
  :: held[next] && !held[1 - next] -> next = 1 - next
  :: !held[next] ->
    try_acquire(next, false);
    if
    :: granted -> held[next] = true
    :: !granted && spells < SPELLS -> /* A spell: keeps what it has, and closes the gate. */
      atomic { has_waited = true; spells++ }
      set_gates(next, false, true)
    :: !granted ->
#if BROKEN != 3
      if :: held[1 - next] -> release(1 - next, false); held[1 - next] = false :: else fi;
#endif
      !readers_gate[next] && IS_FREE(holders[next], false)
    fi
  od;
  atomic { begin_reading(0); begin_reading(1) }
  message;
  atomic { reading[0]--; reading[1]-- }
  release(0, false);
  release(1, false)
}

/* Sends the message only under a shared lock, which may come after a writer has begun to wait. */
active proctype late_reader() {
  LOCALS;
  acquire(0, false);
  begin_reading(0);
  atomic { message = true; reading[0]-- }
  release(0, false)
}

active proctype writer() {
  LOCALS;
  acquire(0, true);
  begin_writing(0);
  writing[0]--;
  release(0, true)
}

/* Takes the locks in the opposite order to lock_all. */
active proctype double_writer() {
  LOCALS;
  acquire(1, true);
  begin_writing(1);
  acquire(0, true);
  begin_writing(0);
  atomic { writing[0]--; writing[1]-- }
  release(0, true);
  release(1, true)
}

#if BROKEN != 1
active proctype clock() {
end:
  do
  :: atomic { readers_gate[0] || writers_gate[0] -> readers_gate[0] = 0; writers_gate[0] = 0 }
  :: atomic { readers_gate[1] || writers_gate[1] -> readers_gate[1] = 0; writers_gate[1] = 0 }
  od
}
#endif
