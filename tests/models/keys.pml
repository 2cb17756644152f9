/* The keys to a dynamic window's region (window/target/registered_regions.hpp). The target attaches
 * and detaches one address twice, and need not wait for the first detach before it attaches again.
 * Two origins access it at any moment, and one of them may be killed. The card must never meet a key
 * that is not registered, and every detach must end.
 *
 * Messages keep their order. A copy is apart from them, and lands at any later moment.
 *
 *   -DBROKEN=1  the target deregisters without waiting
 *   -DBROKEN=2  an origin releases a key while a copy still uses it
 *   -DBROKEN=3  the target waits for a holder that has died
 *   -DBROKEN=4  a release does not say which key it means
 */

#define ORIGINS 2
#define KEYS 2
#define NONE 0

mtype = { want, grant, revoke, release };
chan to_target[ORIGINS] = [4] of { mtype, byte };
chan to_origin[ORIGINS] = [4] of { mtype, byte };

byte attached; /* The number that the region's key has or will have. */
bool registered[KEYS + 1];
byte holders[KEYS + 1]; /* A bit for each origin. */
byte dead;

#define BIT(o) (1 << (o))
#if BROKEN == 1
#define IS_RELEASED(key) true
#elif BROKEN == 3
#define IS_RELEASED(key) (holders[key] == 0)
#else
#define IS_RELEASED(key) ((holders[key] & ~dead) == 0)
#endif

proctype responder(byte o) {
  byte key;
end:
  do
  :: atomic { to_target[o] ? want, _ ->
       if
       :: attached != NONE && !(holders[attached] & BIT(o)) ->
            registered[attached] = true;
            holders[attached] = holders[attached] | BIT(o);
            to_origin[o] ! grant, attached
       :: else
       fi }
  :: atomic { to_target[o] ? release, key ->
#if BROKEN == 4
       holders[1] = holders[1] & ~BIT(o);
       key = 2;
#endif
       holders[key] = holders[key] & ~BIT(o);
       key = NONE }
  od
}

/* One thread of the target. */
proctype owner(byte key) {
  byte o;
  atomic { attached == NONE -> attached = key };
  atomic {
    attached = NONE;
    for (o : 0 .. ORIGINS - 1) {
      if :: holders[key] & BIT(o) -> to_origin[o] ! revoke, key :: else fi
    }
  };
  atomic { IS_RELEASED(key) -> registered[key] = false }
}

inline release_when_unused(key) {
  atomic { revoked[key] && (BROKEN == 2 || !in_flight[key]) ->
    revoked[key] = false;
    to_target[me] ! release, key }
}

inline land(key) {
  atomic { in_flight[key] -> assert(registered[key]); in_flight[key] = false }
}

proctype origin(byte me) {
  byte held, key, accesses;
  bool in_flight[KEYS + 1], revoked[KEYS + 1];
end:
  do
  :: atomic { accesses < 3 && held == NONE && len(to_target[me]) < 2 ->
       accesses++; to_target[me] ! want, NONE }
  :: atomic { accesses < 4 && held != NONE -> accesses++; in_flight[held] = true }
  :: to_origin[me] ? grant, held
  :: atomic { to_origin[me] ? revoke, key -> held = NONE; revoked[key] = true; key = NONE }
  :: release_when_unused(1)
  :: release_when_unused(2)
  :: land(1)
  :: land(2)
  /* Its connection ends with it, and so do its copies. */
  :: atomic { me == 0 && held != NONE -> dead = BIT(me); break }
  od
}

init {
  atomic {
    run responder(0); run responder(1);
    run origin(0); run origin(1);
    run owner(1); run owner(2)
  }
}
