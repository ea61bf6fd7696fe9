#include "core/formats/idx.h"
#include "tests/fuzz/support.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace thaw;
    return fuzz::tryReading(data, size, [](std::string_view bytes) {
        MemorySource source(bytes);
        const Tensor tensor = readElements(source, readIdxHeader(source)).toTensor();
        THAW_ASSERT(tensor.size() == elementCount(tensor.shape));
    });
}
