#include "core/record/checkpoint.h"
#include "tests/fuzz/support.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace thaw;
    return fuzz::tryReading(data, size, [](std::string_view bytes) {
        const Checkpoint checkpoint = readCheckpoint(fuzz::fileWith(bytes));
        THAW_ASSERT(dataInfoFrom(toValue(checkpoint.data)) == checkpoint.data);
    });
}
