/* The shm inbox (transports/shm/ring.hpp and shm.cpp): two producers, and two threads of the
 * consumer that take turns under the engine's lock. Each atomic operation or system call of the
 * code is one step here. Memory is sequentially consistent, which is right for this protocol: who
 * wakes whom is decided by read-modify-writes of one word.
 *
 * One thread, the agent, must receive every write that the other leaves. The other, the visitor,
 * sleeps once and may go at any time. A lost wake-up leaves the agent blocked: an invalid end.
 *
 *   -DBROKEN=1  the consumer looks at the ring, and only then sets its bit
 *   -DBROKEN=2  a thread that wakes forgets the one that sleeps on
 *   -DBROKEN=3  a producer does not check for room
 */

#define SLOTS 2
#define WRITES 2 /* By each producer. */
#define TOTAL (2 * WRITES)

byte tail;   /* With `asleep`, one word. */
bool asleep;
byte head;
byte sequence[SLOTS];
byte sender[SLOTS];
byte payload[SLOTS];
bool ringing; /* The doorbell's pipe holds bytes. */

bool locked;
byte sleepers;
byte received[2];

#define READY (sequence[head % SLOTS] == head + 1)

active [2] proctype producer() {
  byte sent, seen, known_head;
  bool seen_asleep, claimed;
  do
  :: sent == WRITES -> break
  :: else ->
    atomic { seen = tail; seen_asleep = asleep; claimed = false }
    if
    :: BROKEN != 3 && seen - known_head >= SLOTS ->
      /* A refused write is offered again after a nap, so it needs no wake-up. */
      atomic { head != known_head -> known_head = head }
    :: else ->
      atomic {
        if
        :: tail == seen && asleep == seen_asleep -> tail++; asleep = false; claimed = true
        :: else
        fi
      }
    fi;
    if
    :: claimed ->
      atomic { sender[seen % SLOTS] = _pid; payload[seen % SLOTS] = sent }
      sequence[seen % SLOTS] = seen + 1;
      if :: seen_asleep -> ringing = true :: else fi;
      sent++
    :: else
    fi
  od
}

inline lock() { atomic { !locked -> locked = true } }
inline unlock() { locked = false }

inline poll() {
  do
  :: READY ->
    atomic {
      assert(payload[head % SLOTS] == received[sender[head % SLOTS]]);
      received[sender[head % SLOTS]]++
    }
    head++
  :: else -> break
  od
}

inline fall_asleep() {
#if BROKEN == 1
  empty_ring = (tail == head);
  asleep = true
#else
  atomic { asleep = true; empty_ring = (tail == head) }
#endif
}

inline woke() {
  ringing = false;
  sleepers--;
  if
  :: sleepers == 0 || BROKEN == 2 -> asleep = false
  :: else ->
    fall_asleep();
    if :: !empty_ring -> ringing = true :: else fi
  fi
}

active proctype agent() {
  bool empty_ring;
  lock();
  do
  :: poll();
    if :: head == TOTAL -> break :: else fi;
    sleepers++;
    fall_asleep();
    unlock();
    /* Once all is received, the end of the program rouses it. */
    (ringing || !empty_ring || head == TOTAL);
    lock();
    woke()
  od;
  unlock();
  assert(received[0] == WRITES && received[1] == WRITES)
}

active proctype visitor() {
  bool empty_ring;
  lock();
  sleepers++;
  fall_asleep();
  unlock();
  lock();
  woke();
  if :: poll() :: skip fi;
  unlock()
}
