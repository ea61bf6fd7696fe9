#include "tests/support/scratch.h"

#include <fstream>

namespace thaw::test {

std::filesystem::path Scratch::path() const {
    return m_folder.path().toStdString();
}

std::filesystem::path Scratch::operator/(const std::filesystem::path& name) const {
    return path() / name;
}

std::filesystem::path Scratch::write(const std::filesystem::path& name,
                                     std::string_view bytes) const {
    std::filesystem::path file = path() / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
}

} // namespace thaw::test
