#pragma once

#include <QTest>

namespace thaw::test {

/// In milliseconds. Qt's own five seconds are too few for a busy machine.
constexpr int kPatience = 60'000;

} // namespace thaw::test

// These handle events until the check holds. It is evaluated many times, also on states that are
// soon over, so it must change nothing and be safe on all of them.
#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, thaw::test::kPatience)
#define EVENTUALLY_EQUAL(found, expected)                                                          \
    QTRY_COMPARE_WITH_TIMEOUT(found, expected, thaw::test::kPatience)
