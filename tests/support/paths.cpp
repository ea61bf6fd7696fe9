#include "tests/support/paths.h"

namespace thaw::test {

std::filesystem::path sourceFolder() {
    return THAW_SOURCE_DIR;
}

std::filesystem::path buildFolder() {
    return THAW_BUILD_DIR;
}

} // namespace thaw::test
