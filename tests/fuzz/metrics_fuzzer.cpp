#include "core/record/metrics_reader.h"
#include "tests/fuzz/support.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace thaw;
    return fuzz::tryReading(data, size, [](std::string_view bytes) {
        const std::filesystem::path file = fuzz::fileWith(bytes);
        MetricsReader reader(file);
        for (const std::int64_t from : {1, 5}) {
            reader.seek(from);
            while (const MetricsBlock* block = reader.next()) {
                THAW_ASSERT(block->starts.size() == reader.columns().size() + 1);
                THAW_ASSERT(block->starts.back() == block->values.size());
            }
        }
        reader.rewritten();
        latestMetrics(file);
    });
}
