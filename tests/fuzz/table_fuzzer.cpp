#include "core/formats/table.h"
#include "tests/fuzz/support.h"

#include <algorithm>
#include <cmath>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace thaw;
    return fuzz::tryReading(data, size, [](std::string_view bytes) {
        MemorySource source(bytes);
        const Table table(source, {.wanted = bytes.size() % 2 == 0 ? Names{"a"} : Names{}});
        const Tensor numbers = table.numbers({0, table.header().size() / 2});
        THAW_ASSERT(std::ranges::all_of(numbers.values, [](float x) { return std::isfinite(x); }));
        const Table::Labels labels = table.labels(table.column(table.header().back()));
        THAW_ASSERT(std::ssize(labels.values) == table.rowCount());
    });
}
