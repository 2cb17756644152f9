/* The queue of a window's lock (window/target/lock_queue.cpp). Four origins ask by message, and one
 * rank on the node takes the word itself. They are a correct MPI program, so they must exclude each
 * other and all end. Time is abstract, as in lock.pml: a line closes the gates once at most, and a
 * closed gate opens by itself.
 *
 *   -DBROKEN=1  strict fairness: a reader does not pass a writer that waits
 *   -DBROKEN=2  the target tries again only when an unlock arrives
 *   -DBROKEN=3  a grant does not take the word
 */

#define WRITER 255
#define ORIGINS 4

byte word;
bool gate[2]; /* Of readers, and of writers. */

mtype = { lock, unlock };
chan requests = [ORIGINS] of { mtype, byte, bit };
chan line[2] = [2] of { byte };
bool granted[ORIGINS];
bool has_waited[2];
bool has_had_spell[2];

/* What the program believes, against which the lock is judged. */
byte reading, writing;
bool message;

#define IS_FREE(exclusive) (exclusive -> word == 0 : word != WRITER)
#define IS_GATED(exclusive) (gate[exclusive] && !(exclusive && has_waited[1]))
#if BROKEN == 1
#define MAY_TAKE(exclusive) (IS_FREE(exclusive) && !IS_GATED(exclusive) && (exclusive || len(line[1]) == 0))
#else
#define MAY_TAKE(exclusive) (IS_FREE(exclusive) && !IS_GATED(exclusive))
#endif
#define CAN_GRANT(exclusive) (len(line[exclusive]) > 0 && MAY_TAKE(exclusive))
#define CAN_CLOSE(exclusive) (len(line[exclusive]) > 0 && !IS_FREE(exclusive) && !has_had_spell[exclusive])

inline take(exclusive) { word = (exclusive -> WRITER : word + 1) }
inline release(exclusive) { word = (exclusive -> 0 : word - 1) }

inline set_gates(exclusive, closed) {
  gate[1] = closed;
  gate[0] = (exclusive -> closed : gate[0])
}

inline grant_first(exclusive) {
  line[exclusive] ? origin;
#if BROKEN != 3
  take(exclusive);
#endif
  if :: has_waited[exclusive] -> set_gates(exclusive, false) :: else fi;
  has_waited[exclusive] = false;
  granted[origin] = true
}

inline close_gates(exclusive) {
  has_waited[exclusive] = true;
  has_had_spell[exclusive] = true;
  set_gates(exclusive, true)
}

active proctype target() {
  byte origin;
  bit kind;
end:
  do
  :: atomic {
      requests ? lock, origin, kind ->
      if
      :: len(line[kind]) == 0 && MAY_TAKE(kind) -> take(kind); granted[origin] = true
      :: else -> line[kind] ! origin
      fi;
      origin = 0; kind = 0
    }
  :: atomic {
      requests ? unlock, origin, kind ->
      release(kind);
      do
      :: CAN_GRANT(0) -> grant_first(0)
      :: CAN_GRANT(1) -> grant_first(1)
      :: else -> break
      od;
      origin = 0; kind = 0
    }
#if BROKEN != 2
  :: atomic { CAN_GRANT(0) -> grant_first(0); origin = 0 }
  :: atomic { CAN_GRANT(1) -> grant_first(1); origin = 0 }
#endif
  :: atomic { CAN_CLOSE(0) -> close_gates(0) }
  :: atomic { CAN_CLOSE(1) -> close_gates(1) }
  od
}

inline begin_epoch(me, exclusive) {
  requests ! lock, me, exclusive;
  granted[me];
  atomic {
    assert(writing == 0 && (!exclusive || reading == 0));
    if :: exclusive -> writing++ :: else -> reading++ fi
  }
}

inline end_epoch(me, exclusive) {
  atomic {
    if :: exclusive -> writing-- :: else -> reading-- fi;
    requests ! unlock, me, exclusive
  }
}

/* Holds a shared lock until it has the message. */
active proctype early_reader() { begin_epoch(0, 0); message; end_epoch(0, 0) }

/* Sends the message only under a shared lock, which may come after a writer has begun to wait. */
active proctype late_reader() { begin_epoch(1, 0); message = true; end_epoch(1, 0) }

active proctype first_writer() { begin_epoch(2, 1); end_epoch(2, 1) }
active proctype second_writer() { begin_epoch(3, 1); end_epoch(3, 1) }

active proctype neighbour() {
  atomic { word == 0 && !gate[1] -> take(1) }
  atomic { assert(writing == 0 && reading == 0); writing++ }
  writing--;
  release(1)
}

active proctype clock() {
end:
  do
  :: atomic { gate[0] || gate[1] -> gate[0] = false; gate[1] = false }
  od
}
