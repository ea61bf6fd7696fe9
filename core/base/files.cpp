#include "core/base/files.h"

#include "core/base/memory.h"
#include "core/base/pages.h"
#include "core/base/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

namespace thaw {

namespace {

std::string reasonFor(int errorNumber) {
    return std::generic_category().message(errorNumber);
}

std::filesystem::path partialNameFor(const std::filesystem::path& file) {
    // Not by the process's number, which jobs that share a folder may have in common.
    std::random_device entropy;
    return file.parent_path() / fmt::format(".thaw-{:08x}{:08x}.partial", entropy(), entropy());
}

} // namespace

WriteError::WriteError(const std::filesystem::path& file, int errorNumber)
    : Error({file.string()}, "cannot be written: " + reasonFor(errorNumber)),
      m_errorNumber(errorNumber) {}

bool WriteError::diskFull() const {
    return m_errorNumber == ENOSPC || m_errorNumber == EDQUOT || m_errorNumber == EFBIG;
}

void failToRead(const Place& place, int errorNumber) {
    fail(place, "cannot be read: {}", reasonFor(errorNumber));
}

std::uint64_t requireReadable(const std::filesystem::path& file) {
    const Place place{file.string()};
    if (access(file.c_str(), R_OK) != 0) {
        failToRead(place, errno);
    }
    std::error_code problem;
    const std::uintmax_t size = file_size(file, problem);
    if (problem) {
        fail(place, "expected a file, found a {}",
             is_directory(file, problem) ? "folder" : "device or pipe");
    }
    return size;
}

std::string readFile(const std::filesystem::path& file, std::size_t mostBytes) {
    const Place place{file.string()};
    requireReadable(file);
    // The size is that of the file opened, since another may just have taken its name.
    std::ifstream stream(file, std::ios::binary | std::ios::ate);
    if (!stream) {
        failToRead(place, errno);
    }
    const std::streamoff size = std::max<std::streamoff>(stream.tellg(), 0);
    if (static_cast<std::size_t>(size) > mostBytes) {
        fail(place, "has {}, and the limit for this kind of file is {}",
             byteSize(static_cast<double>(size)), byteSize(static_cast<double>(mostBytes)));
    }
    requireMemory(static_cast<double>(size), place, "reading it");
    std::string bytes;
    bytes.reserve(static_cast<std::size_t>(size));
    adviseLargePages(bytes.data(), bytes.capacity());
    bytes.resize(static_cast<std::size_t>(size));
    if (stream.seekg(0).read(bytes.data(), size).bad()) {
        failToRead(place, errno);
    }
    bytes.resize(static_cast<std::size_t>(stream.gcount()));
    return bytes;
}

void writeAll(int descriptor, std::string_view bytes, const std::filesystem::path& file) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno != EINTR) {
            throw WriteError(file, errno);
        }
    }
}

void makeFolders(const std::filesystem::path& folder) {
    std::error_code problem;
    if (create_directories(folder, problem); problem) {
        throw WriteError(folder, problem.value());
    }
}

void syncFolder(const std::filesystem::path& folder) {
    // Some file systems cannot sync a folder, and nothing more can be done on them.
    const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

std::filesystem::path behindLinks(std::filesystem::path file) {
    constexpr int kMostLinks = 40;
    std::error_code ignored;
    for (int links = 0; is_symlink(file, ignored); ++links) {
        if (links == kMostLinks) {
            throw WriteError(file, ELOOP);
        }
        file = file.parent_path() / read_symlink(file, ignored);
    }
    return file;
}

AtomicFile::AtomicFile(const std::filesystem::path& file, Readers readers)
    : m_file(behindLinks(file)), m_partial(partialNameFor(m_file)) {
    struct stat old{};
    const bool replaces = stat(m_file.c_str(), &old) == 0;
    // Renaming would replace even a device, or a file that the user has made read-only.
    if (replaces && (!S_ISREG(old.st_mode) || access(m_file.c_str(), W_OK) != 0)) {
        throw WriteError(file, S_ISDIR(old.st_mode) ? EISDIR : EACCES);
    }
    const auto most = static_cast<mode_t>(readers);
    m_descriptor = open(m_partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                        replaces ? 0600 : 0666 & most);
    if (m_descriptor < 0) {
        throw WriteError(file, errno);
    }
    if (replaces) {
        // Another group than the old one gets no more than everybody had.
        const bool sameGroup = fchown(m_descriptor, old.st_uid, old.st_gid) == 0 ||
                               fchown(m_descriptor, geteuid(), old.st_gid) == 0;
        fchmod(m_descriptor,
               old.st_mode & most & (sameGroup ? 0777 : 0707 | (old.st_mode & 07) << 3));
    }
}

AtomicFile::~AtomicFile() {
    close(m_descriptor);
    unlink(m_partial.c_str());
}

void AtomicFile::write(std::string_view bytes) {
    writeAll(m_descriptor, bytes, m_file);
}

void AtomicFile::commit() {
    if (fsync(m_descriptor) != 0 || rename(m_partial.c_str(), m_file.c_str()) != 0) {
        throw WriteError(m_file, errno);
    }
    syncFolder(m_file.parent_path());
}

bool isPartialFile(const std::filesystem::path& file) {
    return file.filename().string().starts_with(".thaw-") && file.extension() == ".partial";
}

void writeFile(const std::filesystem::path& file, std::string_view bytes, Readers readers) {
    AtomicFile target(file, readers);
    target.write(bytes);
    target.commit();
}

} // namespace thaw
