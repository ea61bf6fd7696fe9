#include "core/formats/zip_archive.h"

#include "core/base/files.h"

#include <zip.h>

namespace thaw {

namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

Archive openArchive(const std::filesystem::path& file) {
    requireReadable(file);
    int code = 0;
    Archive archive(zip_open(file.c_str(), ZIP_RDONLY, &code), zip_discard);
    if (!archive) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        const std::string reason = zip_error_strerror(&error);
        zip_error_fini(&error);
        fail({file.string()}, "is cut off or damaged as a ZIP archive: {}", reason);
    }
    return archive;
}

class MemberSource : public ByteSource {
public:
    MemberSource(Place place, Archive archive, const zip_stat_t& member)
        : ByteSource(std::move(place), member.size), m_archive(std::move(archive)),
          m_member(zip_fopen_index(m_archive.get(), member.index, 0), zip_fclose) {
        if (!m_member) {
            fail(this->place(), "cannot be read: {}", zip_strerror(m_archive.get()));
        }
    }

protected:
    std::size_t fetch(char* out, std::size_t count) override {
        const zip_int64_t got = zip_fread(m_member.get(), out, count);
        if (got < 0) {
            fail(place(), "is damaged: {}", zip_file_strerror(m_member.get()));
        }
        return static_cast<std::size_t>(got);
    }

private:
    Archive m_archive;
    std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> m_member;
};

} // namespace

bool isZip(const std::filesystem::path& file) {
    const auto source = openBytes(file);
    return source->peek(4) == "PK\x03\x04" || source->peek(4) == "PK\x05\x06";
}

Names zipMembers(const std::filesystem::path& file) {
    const Archive archive = openArchive(file);
    Names members;
    const zip_int64_t count = zip_get_num_entries(archive.get(), 0);
    for (zip_int64_t i = 0; i < count; ++i) {
        const char* entry = zip_get_name(archive.get(), static_cast<zip_uint64_t>(i), 0);
        members.emplace_back(entry != nullptr ? entry : "");
    }
    return members;
}

std::unique_ptr<ByteSource> openZipMember(const std::filesystem::path& file,
                                          const std::string& member, const std::string& within) {
    Archive archive = openArchive(file);
    zip_stat_t found;
    if (zip_stat(archive.get(), member.c_str(), 0, &found) != 0) {
        return nullptr;
    }
    return std::make_unique<MemberSource>(Place{file.string(), 0, within}, std::move(archive),
                                          found);
}

} // namespace thaw
