#pragma once

#include "core/base/error.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace thaw {

/// The system refused a write: a full disk, a folder without permission. Trying again may work.
class WriteError : public Error {
public:
    WriteError(const std::filesystem::path& file, int errorNumber);

    int errorNumber() const { return m_errorNumber; }
    bool diskFull() const;

private:
    int m_errorNumber;
};

/// Throws that `place` cannot be read, with the system's reason.
[[noreturn]] void failToRead(const Place& place, int errorNumber);

/// Throws unless `file` is a regular file that can be read. Returns its size.
std::uint64_t requireReadable(const std::filesystem::path& file);

/// A whole regular file. Throws if it cannot be read or has more than `mostBytes`.
std::string readFile(const std::filesystem::path& file, std::size_t mostBytes);

/// Writes all of `bytes` to an open descriptor of `file`, or throws WriteError.
void writeAll(int descriptor, std::string_view bytes, const std::filesystem::path& file);

/// Makes a folder and those above it, or throws WriteError.
void makeFolders(const std::filesystem::path& folder);

/// Makes the creation, renaming or removal of a folder's entries survive a power cut.
void syncFolder(const std::filesystem::path& folder);

/// The file that writing to this path reaches. It need not exist.
std::filesystem::path behindLinks(std::filesystem::path file);

/// The most permissions that a new file may have.
using Readers = std::filesystem::perms;

/// A file that appears whole or not at all. Until `commit` its bytes go to a hidden file beside it
/// whose name ends in ".partial". A link stays, and leads to the new file, which has the mode of
/// the one that it replaces. Every failure is a WriteError.
class AtomicFile {
public:
    explicit AtomicFile(const std::filesystem::path& file, Readers readers = Readers::all);
    ~AtomicFile();
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;

    /// Not buffered: write in large pieces.
    void write(std::string_view bytes);

    /// For a library that writes by itself, and leaves it open.
    int descriptor() const { return m_descriptor; }

    /// Syncs the file and puts it in its place.
    void commit();

private:
    std::filesystem::path m_file;
    std::filesystem::path m_partial;
    int m_descriptor = -1;
};

/// Whether it is named as AtomicFile names a file that is not whole yet.
bool isPartialFile(const std::filesystem::path& file);

/// Writes a file through AtomicFile.
void writeFile(const std::filesystem::path& file, std::string_view bytes,
               Readers readers = Readers::all);

} // namespace thaw
