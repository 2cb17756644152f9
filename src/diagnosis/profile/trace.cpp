#include "diagnosis/profile/trace.hpp"

#include <algorithm>
#include <limits>

#include "diagnosis/json.hpp"

namespace plumb::core {
namespace {

// The format counts microseconds.
std::string trace_time(std::int64_t nanoseconds) {
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

// A label's texts as JSON, made once for all its events.
struct EncodedLabel {
  std::string call, window, place, route;
};

void write_rank_trace(const RankActivity& activity, std::int64_t origin_ns, std::FILE* file) {
  // Tools take process 0 for the kernel.
  const int process = activity.rank + 1;
  std::fputs(JsonObject()
                 .add("ph", "M")
                 .add("name", "process_name")
                 .add("pid", process)
                 .add("args", JsonObject().add("name", fmt::format("rank {}", activity.rank)))
                 .text()
                 .c_str(),
             file);
  std::vector<EncodedLabel> labels;
  labels.reserve(activity.labels.size());
  for (const TraceLabel& label : activity.labels) {
    labels.push_back({json_string(label.site.call), json_string(label.window),
                      json_string(label.site.place), json_string(label.site.route)});
  }
  std::vector<TraceEvent> events = activity.events;
  std::ranges::sort(events, {}, &TraceEvent::start_ns);
  for (const TraceEvent& event : events) {
    const EncodedLabel& label = labels[event.label];
    const std::string text = fmt::format(
        R"({{"ph":"X","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{"window":{},)"
        R"("place":{},"route":{},"target":{},"bytes":{},"waiting_us":{}}}}})",
        label.call, process, event.thread, trace_time(event.start_ns - origin_ns),
        trace_time(event.duration_ns), label.window, label.place, label.route, event.target,
        event.bytes, trace_time(event.waiting_ns));
    std::fputs(",\n", file);
    std::fputs(text.c_str(), file);
  }
}

}  // namespace

void write_trace(const Profile& profile, std::FILE* file) {
  std::int64_t origin_ns = std::numeric_limits<std::int64_t>::max();
  for (const RankActivity& activity : profile.activities) {
    for (const TraceEvent& event : activity.events) origin_ns = std::min(origin_ns, event.start_ns);
  }
  std::fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", file);
  for (const RankActivity& activity : profile.activities) {
    if (&activity != &profile.activities.front()) std::fputs(",\n", file);
    write_rank_trace(activity, origin_ns, file);
  }
  std::fputs("\n]}\n", file);
}

}  // namespace plumb::core
