#include "core/formats/safetensors.h"
#include "tests/fuzz/support.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace thaw;
    return fuzz::tryReading(data, size, [](std::string_view bytes) {
        for (const auto& [name, tensor] : copyOf(openSafetensors(fuzz::fileWith(bytes)).tensors)) {
            THAW_ASSERT(tensor.size() == elementCount(tensor.shape));
        }
    });
}
