#include "transports/plugin/loader.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <climits>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "transports/plugin/allocator.hpp"
#include "transports/plugin/plugin.hpp"
#include "transports/plugin/quiet_environment.hpp"

namespace plumb::core {
namespace {

std::filesystem::path program_folder() {
  std::error_code error;
  std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) program = reinterpret_cast<const char*>(pointer_to(::getauxval(AT_EXECFN)));
  return program.parent_path();
}

// The library folder of the installation from which this copy of the core runs.
std::filesystem::path own_library_folder() {
  static constexpr char kInThisModule = 0;
  Dl_info symbol{};
  void* module = nullptr;
  const bool in_library = ::dladdr1(&kInThisModule, &symbol, &module, RTLD_DL_LINKMAP) != 0 &&
                          *static_cast<const link_map*>(module)->l_name != '\0';
  // Unlike the library's name, its origin stays right when the working directory changes.
  std::array<char, PATH_MAX> origin{};
  if (in_library && ::dlinfo(module, RTLD_DI_ORIGIN, origin.data()) == 0) return origin.data();
  return (program_folder() / PLUMB_BIN_TO_LIB).lexically_normal();
}

Result<std::string> find_plugin(TransportId id, const Settings& settings) {
  std::vector<std::string> folders = settings.plugin_path;
  folders.push_back(own_library_folder() / "plumb");
  // For a statically linked program that lives outside the installation.
  if (folders.back() != PLUMB_INSTALLED_PLUGINS) folders.emplace_back(PLUMB_INSTALLED_PLUGINS);

  for (const std::string& folder : folders) {
    std::string file = fmt::format("{}/plumb_{}.so", folder, name_of(id));
    if (std::error_code error; std::filesystem::exists(file, error)) return file;
  }
  return fail(Code::unreachable,
              "there is no plumb_{}.so in {}; build plumb where {}'s headers are installed, or "
              "name the plugin's folder in PLUMB_PLUGIN_PATH",
              name_of(id), fmt::join(folders, " or "),
              id == TransportId::ofi ? "libfabric" : "UCX");
}

// A fabric's library would put a socket in the place of a closed standard stream, and the program's
// output would land in it. A descriptor of only a path refuses reads and writes, as a closed one
// does.
void plug_closed_standard_streams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/", O_PATH | O_CLOEXEC);  // Takes the lowest free number.
  }
}

void lend_allocator(void* module) {
  static constexpr Allocator kOwn;
  if (void* function = ::dlsym(module, "plumb_plugin_use_allocator")) {
    std::bit_cast<decltype(&plumb_plugin_use_allocator)>(function)(&kOwn);
  }
}

}  // namespace

Result<std::unique_ptr<Transport>> load_plugin(TransportId id, const TransportContext& context) {
  PLUMB_LET(file, find_plugin(id, context.settings));
  plug_closed_standard_streams();

  // Lasts through open(): libfabric reads its variables at its first call.
  const QuietEnvironment quiet;
  // Never closed: statuses and the fabric's own threads and exit handlers refer to its code.
  void* module = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) {
    return fail(Code::unreachable,
                "cannot load {}: {}; install the library that it needs, or add that library's "
                "folder to LD_LIBRARY_PATH",
                file, ::dlerror());
  }
  const auto* plugin = static_cast<const Plugin*>(::dlsym(module, "plumb_plugin"));
  if (plugin == nullptr) {
    return fail(Code::unreachable, "{} is not a plugin of plumb; reinstall plumb", file);
  }
  if (std::string_view(plugin->version) != PLUMB_PLUGIN_VERSION) {
    return fail(Code::unreachable,
                "{} belongs to plumb {}, but this is plumb {}; install both from one build", file,
                plugin->version, PLUMB_PLUGIN_VERSION);
  }
  lend_allocator(module);
  return plugin->open(context);
}

}  // namespace plumb::core
