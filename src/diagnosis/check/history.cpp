#include "diagnosis/check/history.hpp"

#include <algorithm>

#include "datatype/cursor.hpp"

namespace plumb::core::race {
namespace {

// These two give the fields of a type one description for both directions.
struct FieldWriter {
  WireWriter& writer;
  Time zero;

  void field(bool flag) { writer.put_flag(flag); }
  void field(WireScalar auto value) { writer.put(value); }
  void operator()(const auto&... values) { (field(values), ...); }
  void time(Time value) { writer.put(value == kNever ? kNever : value - zero); }
  void length(const auto& list) { writer.put(static_cast<std::uint32_t>(list.size())); }
};

struct FieldReader {
  WireReader& reader;

  void field(bool& flag) { flag = reader.get_flag(); }
  template <WireScalar T>
  void field(T& value) {
    value = reader.get<T>();
  }
  void operator()(auto&... values) { (field(values), ...); }
  void time(Time& value) { field(value); }
  void length(auto& list) {
    const std::size_t claimed = reader.get<std::uint32_t>();
    list.resize(std::min(claimed, reader.rest().size()));
  }
};

void record_fields(auto fields, auto& record) {
  fields(record.deed, record.verb, record.op, record.element, record.hold, record.no_check,
         record.is_retyped, record.is_polled, record.is_spun_on, record.is_active,
         record.only_explains, record.origin, record.target, record.place, record.denial,
         record.is_denied, record.is_before_place, record.serial);
  fields.length(record.carriers);
  for (auto& carrier : record.carriers) fields(carrier);
  for (auto* moment : {&record.begin, &record.end}) {
    fields.time(moment->time);
    fields(moment->phase, moment->events);
  }
  fields.time(record.earliest);
  fields.time(record.latest);
  fields.length(record.runs);
  for (auto& run : record.runs) fields(run.offset, run.block, run.count, run.stride);
  fields.length(record.data);
  for (auto& byte : record.data) fields(byte);
}

void log_fields(auto fields, auto& log) {
  fields(log.first);
  fields.time(log.complete_since);
  fields.length(log.events);
  for (auto& event : log.events) {
    auto& channel = event.channel;
    fields(channel.medium, channel.window, channel.to, channel.from, channel.detail, channel.length,
           event.acquires, event.level, event.phase);
    fields.time(event.time);
  }
}

}  // namespace

// Each run's stride is made positive.
std::vector<Run> runs_of(Shape shape, std::uint64_t bytes, std::int64_t base, std::size_t most) {
  std::vector<Run> runs;
  for (Cursor cursor(shape); bytes != 0 && !cursor.done() && runs.size() < most;) {
    Run run = cursor.next(bytes);
    bytes -= run.bytes();
    run.offset = wrapping_add(run.offset, base);
    if (run.stride < 0) {
      run.offset = wrapping_step(run.offset, run.count - 1, run.stride);
      run.stride = -run.stride;
    }
    runs.push_back(run);
  }
  return runs;
}

bool covers(const std::vector<Run>& runs, std::int64_t offset) {
  return std::any_of(runs.begin(), runs.end(), [offset](const Run& run) {
    if (offset < run.offset) return false;
    const auto distance = static_cast<std::uint64_t>(offset - run.offset);
    const auto stride = static_cast<std::uint64_t>(run.stride);
    const std::uint64_t block = stride == 0 ? 0 : std::min(distance / stride, run.count - 1);
    return distance - block * stride < run.block;
  });
}

void put_record(WireWriter& writer, const AccessRecord& record, Time zero) {
  record_fields(FieldWriter{writer, zero}, record);
}

AccessRecord get_record(WireReader& reader) {
  AccessRecord record;
  record_fields(FieldReader{reader}, record);
  return record;
}

void put_log(WireWriter& writer, const EventLog& log, Time zero) {
  log_fields(FieldWriter{writer, zero}, log);
}

EventLog get_log(WireReader& reader) {
  EventLog log;
  log_fields(FieldReader{reader}, log);
  return log;
}

}  // namespace plumb::core::race
