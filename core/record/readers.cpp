#include "core/record/readers.h"

#include "core/record/checkpoint_folder.h"
#include "core/record/run_files.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <set>

namespace thaw {

namespace fs = std::filesystem;

namespace {

/// Narrows the readers of a new file down by what it is made from.
class Audience {
public:
    explicit Audience(const fs::path& place) : m_group(getegid()) {
        bool found = false;
        for (fs::path folder = place; folder.has_relative_path();) {
            folder = folder.parent_path();
            m_passed.insert(folder); // Whoever cannot pass it reaches neither.
            if (struct stat status{}; !found && stat(folder.c_str(), &status) == 0) {
                m_group = (status.st_mode & S_ISGID) != 0 ? status.st_gid : m_group;
                found = true;
            }
        }
    }

    Readers readers() const {
        return Readers::owner_all | (m_members ? Readers::group_all : Readers::none) |
               (m_others ? Readers::others_all : Readers::none);
    }

    /// A file, or a folder with all below it.
    void take(const fs::path& path) {
        std::error_code problem;
        const fs::path real = canonical(path, problem);
        if (problem || !m_taken.insert(real).second) {
            return;
        }
        for (fs::path folder = real.parent_path();
             folder.has_relative_path() && m_passed.insert(folder).second;
             folder = folder.parent_path()) {
            require(folder, S_IXOTH);
        }
        takeBelow(real);
    }

private:
    void takeBelow(const fs::path& path) {
        std::error_code ignored;
        const fs::file_status status = symlink_status(path, ignored);
        if (is_symlink(status)) {
            return take(path);
        }
        require(path, is_directory(status) ? S_IROTH | S_IXOTH : S_IROTH);
        for (const fs::path& entry : is_directory(status) ? entriesOf(path) : Paths()) {
            if ((m_members || m_others) && !entry.filename().string().starts_with('.')) {
                takeBelow(entry);
            }
        }
    }

    /// `bits` are as others would have them.
    void require(const fs::path& path, mode_t bits) {
        struct stat status{};
        if (stat(path.c_str(), &status) != 0) {
            return;
        }
        const bool others = (status.st_mode & bits) == bits;
        const bool members = (status.st_mode >> 3 & bits) == bits;
        m_others = m_others && others && members;
        // With an access list, the group's bits only say what some user or group may do.
        m_members = m_members && members &&
                    (others || (status.st_gid == m_group &&
                                getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) < 0));
    }

    gid_t m_group;
    bool m_members = true;
    bool m_others = true;
    std::set<fs::path> m_passed;
    std::set<fs::path> m_taken;
};

} // namespace

Paths matchesOf(const fs::path& pattern) {
    if (std::error_code ignored; exists(pattern, ignored)) {
        return {pattern};
    }
    std::string escaped;
    for (const char letter : pattern.string()) {
        escaped += std::string_view("?[\\").find(letter) != std::string_view::npos ? "\\" : "";
        escaped += letter;
    }
    glob_t found{};
    glob(escaped.c_str(), GLOB_NOSORT, nullptr, &found);
    Paths paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

Readers readersAllowed(const Paths& read, const fs::path& place) {
    Audience audience(absoluteFolder(behindLinks(place)));
    for (const fs::path& pattern : read) {
        for (const fs::path& path : matchesOf(pattern)) {
            audience.take(path);
        }
    }
    return audience.readers();
}

void limitReadersOfRun(const fs::path& run, Readers readers) {
    Paths paths = runFiles(run);
    paths.push_back(run);
    std::ranges::move(entriesOf(checkpointFolder(run)), std::back_inserter(paths));
    for (const fs::path& path : readers == Readers::all ? Paths() : paths) {
        std::error_code ignored;
        permissions(path, Readers::all & ~readers, fs::perm_options::remove, ignored);
    }
}

} // namespace thaw
