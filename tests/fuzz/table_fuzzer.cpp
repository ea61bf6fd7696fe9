#include "core/formats/table_numbers.h"
#include "tests/fuzz/support.h"

#include <algorithm>
#include <cmath>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace thaw;
    return fuzz::tryReading(data, size, [](std::string_view bytes) {
        MemorySource source(bytes);
        const Table table(source, {.wanted = bytes.size() % 2 == 0 ? Names{"a"} : Names{}});
        std::vector<NumberColumn> columns{{0}, {table.header().size() / 2}};
        readNumbers(table, columns, {});
        for (const NumberColumn& column : columns) {
            THAW_ASSERT(std::ssize(column.values) == table.rowCount());
            THAW_ASSERT(std::ranges::count_if(column.values, [](double x) {
                            return std::isfinite(x);
                        }) == column.numbers());
        }
    });
}
