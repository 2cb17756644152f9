#include "wireup/share.hpp"

#include "wire/message.hpp"

namespace plumb::core {

Status share(Exchange& exchange, const Setback& setback, ConstBytes mine,
             const Exchange::Take& take) {
  WireWriter writer;
  put_status(writer, setback.failure);
  setback.failure.ok() ? writer.put_raw(mine) : writer.put_flag(setback.second_hand);

  Setback worst;
  PLUMB_TRY(exchange.gather(writer.take(), Exchange::everybody, [&](int rank, ConstBytes bytes) {
    WireReader reader(bytes);
    const Status failure = get_status(reader);
    if (failure.ok()) return take(rank, reader.rest());
    worst.note({failure.within(fmt::format("rank {}", rank)), reader.get_flag()});
  }));
  return worst.failure;
}

}  // namespace plumb::core
