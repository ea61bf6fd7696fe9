#include "core/experiment/user_folder.h"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

namespace thaw {

std::filesystem::path userDataFolder() {
    const char* data = std::getenv("XDG_DATA_HOME");
    if (data != nullptr && std::filesystem::path(data).is_absolute()) {
        return std::filesystem::path(data) / "thaw";
    }
    const char* home = std::getenv("HOME");
    if (home == nullptr || *home == '\0') {
        const passwd* user = getpwuid(getuid());
        home = user == nullptr ? "." : user->pw_dir;
    }
    return std::filesystem::path(home) / ".local/share/thaw";
}

} // namespace thaw
