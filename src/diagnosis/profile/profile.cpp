#include "diagnosis/profile/profile.hpp"

#include "wire/codec.hpp"

// The processes of one job run one version of plumb's tools, so this form is not published.

namespace plumb::core {
namespace {

void keep_first_text(std::string& kept, std::string_view other) {
  if (kept.empty()) kept = other;
}

// Calls `read` for each item of a list, but not beyond the end of damaged input.
template <class Read>
void read_list(WireReader& reader, Read read) {
  for (auto left = reader.get<std::uint64_t>(); left > 0 && reader.ok(); --left) read();
}

void put_site_key(WireWriter& writer, const SiteKey& key) {
  writer.put_text(key.place).put_text(key.call).put_text(key.route);
}

SiteKey get_site_key(WireReader& reader) {
  return {std::string(reader.get_text()), std::string(reader.get_text()),
          std::string(reader.get_text())};
}

void put_window_profile(WireWriter& writer, const WindowProfile& window) {
  writer.put(window.door).put(window.windows).put(window.moved_ranges);
  writer.put_text(window.private_memory_at).put_text(window.why_not_moved);
  writer.put<std::uint64_t>(window.sites.size());
  for (const auto& [key, site] : window.sites) {
    put_site_key(writer, key);
    for (const std::uint64_t sum : site.tally.sums) writer.put(sum);
    writer.put_text(site.flushed_put).put_text(site.misaligned_buffer);
    writer.put_text(site.contended_lock);
  }
}

WindowProfile get_window_profile(WireReader& reader) {
  WindowProfile window{reader.get<FrontDoor>(),        reader.get<std::uint64_t>(),
                       reader.get<std::uint64_t>(),    std::string(reader.get_text()),
                       std::string(reader.get_text()), {}};
  read_list(reader, [&] {
    SiteProfile& site = window.sites[get_site_key(reader)];
    for (std::uint64_t& sum : site.tally.sums) sum = reader.get<std::uint64_t>();
    site.flushed_put = reader.get_text();
    site.misaligned_buffer = reader.get_text();
    site.contended_lock = reader.get_text();
  });
  return window;
}

void put_activity(WireWriter& writer, const RankActivity& activity) {
  writer.put(activity.rank).put(activity.process);
  writer.put<std::uint64_t>(activity.bytes_by_target.size());
  for (const auto& [target, bytes] : activity.bytes_by_target) writer.put(target).put(bytes);
  writer.put<std::uint64_t>(activity.labels.size());
  for (const TraceLabel& label : activity.labels) {
    put_site_key(writer.put_text(label.window), label.site);
  }
  writer.put<std::uint64_t>(activity.events.size());
  for (const TraceEvent& event : activity.events) {
    writer.put(event.start_ns).put(event.duration_ns).put(event.waiting_ns).put(event.bytes);
    writer.put(event.target).put(event.thread).put(event.label);
  }
}

RankActivity get_activity(WireReader& reader) {
  RankActivity activity{reader.get<int>(), reader.get<ProcessId>(), {}, {}, {}};
  read_list(reader, [&] {
    const auto target = reader.get<ProcessId>();
    activity.bytes_by_target[target] = reader.get<std::uint64_t>();
  });
  read_list(reader, [&] {
    activity.labels.push_back({std::string(reader.get_text()), get_site_key(reader)});
  });
  read_list(reader, [&] {
    const TraceEvent event{reader.get<std::int64_t>(), reader.get<std::int64_t>(),
                           reader.get<std::int64_t>(), reader.get<std::uint64_t>(),
                           reader.get<std::int32_t>(), reader.get<std::int32_t>(),
                           reader.get<std::uint32_t>()};
    if (event.label < activity.labels.size()) activity.events.push_back(event);
  });
  return activity;
}

}  // namespace

void SiteProfile::merge(const SiteProfile& other) {
  tally += other.tally;
  keep_first_text(flushed_put, other.flushed_put);
  keep_first_text(misaligned_buffer, other.misaligned_buffer);
  keep_first_text(contended_lock, other.contended_lock);
}

void WindowProfile::merge(const WindowProfile& other) {
  door = other.door;
  windows += other.windows;
  moved_ranges += other.moved_ranges;
  keep_first_text(private_memory_at, other.private_memory_at);
  keep_first_text(why_not_moved, other.why_not_moved);
  for (const auto& [key, site] : other.sites) sites[key].merge(site);
}

SiteTally WindowProfile::total() const {
  SiteTally sum;
  for (const auto& [key, site] : sites) sum += site.tally;
  return sum;
}

ByteString Profile::encode() const {
  WireWriter writer;
  writer.put(ranks).put(untraced_calls).put_text(trace_file).put_text(picture_file);
  writer.put<std::uint64_t>(windows.size());
  for (const auto& [title, window] : windows) put_window_profile(writer.put_text(title), window);
  writer.put<std::uint64_t>(activities.size());
  for (const RankActivity& activity : activities) put_activity(writer, activity);
  return writer.take();
}

Status Profile::merge(ConstBytes encoded) {
  WireReader reader(encoded);
  ranks += reader.get<std::uint64_t>();
  untraced_calls += reader.get<std::uint64_t>();
  keep_first_text(trace_file, reader.get_text());
  keep_first_text(picture_file, reader.get_text());
  read_list(reader, [&] {
    WindowProfile& window = windows[std::string(reader.get_text())];
    window.merge(get_window_profile(reader));
  });
  read_list(reader, [&] { activities.push_back(get_activity(reader)); });
  return reader.finished() ? Status() : fail(Code::protocol, "a rank sent a damaged profile");
}

}  // namespace plumb::core
