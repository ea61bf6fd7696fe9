#include "core/record/journal.h"
#include "tests/fuzz/support.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace thaw;
    return fuzz::tryReading(data, size, [](std::string_view bytes) {
        JournalReader reader(fuzz::fileWith(bytes));
        try {
            for (const JournalRecord& record : reader.read()) {
                describe(record);
            }
        } catch (const Error&) {
            THAW_ASSERT(!"reading a journal never throws");
        }
        THAW_ASSERT(reader.intactBytes() <= bytes.size());
    });
}
