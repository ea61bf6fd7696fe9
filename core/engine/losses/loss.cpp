#include "core/engine/losses/loss.h"

#include <algorithm>

namespace thaw {

Loss::Loss(LayerSetup& setup) {
    setup.setOutput({4});
    m_batch = setup.signature.output.batched ? setup.batchSize() : 0;
    setup.signature.output.batched = false;
    setup.signature.mixesExamples = true;
    setup.signature.readsInputs = true;
}

Index Loss::counted(const Pass& pass, Index count) const {
    const Index examples = pass.settings->examples;
    return m_batch == 0 || examples == m_batch ? count : count / m_batch * examples;
}

Index Loss::present(const Pass& pass, Index count) const {
    return m_skipsVoid ? count - std::count(pass.input(1), pass.input(1) + count, kVoidClass)
                       : count;
}

void Loss::report(const Pass& pass, double loss, double accuracy, double mass, double present) {
    pass.output()[0] = static_cast<float>(loss);
    pass.output()[1] = static_cast<float>(accuracy);
    pass.output()[2] = static_cast<float>(mass);
    pass.output()[3] = static_cast<float>(present);
}

void Loss::requireAgreement(const LayerSetup& setup, int prediction, int target) {
    Shape first = setup.input(prediction);
    Shape second = setup.input(target);
    if (first.size() != second.size()) {
        (first.size() < second.size() ? first : second).push_back(1);
    }
    if (first != second) {
        fail({},
             "the prediction has the shape {} and the target {}; they must agree, as nothing "
             "is broadcast",
             shapeText(setup.input(prediction)), shapeText(setup.input(target)));
    }
}

} // namespace thaw
