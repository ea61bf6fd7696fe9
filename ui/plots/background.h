#pragma once

#include <QObject>

#include <functional>

namespace thaw {

/// Runs `work` on a thread of its own, and then on the main thread the function that it returns,
/// unless `context` has gone by then. `work` must not throw.
void inBackground(QObject* context, std::function<std::function<void()>()> work);

} // namespace thaw
