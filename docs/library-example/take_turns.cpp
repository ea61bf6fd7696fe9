// A rotation of one's own: each step trains only the submodel with the largest gradient.
#include <thaw/thaw.h>

#include <algorithm>
#include <iostream>

int main(int count, char** words) try {
    thaw::Training training(count > 1 ? words[1] : "experiment.toml");
    training.send("learning_rate = 0.02");
    const auto submodelOf = [](const std::string& name) { return name.substr(0, name.find('.')); };
    while (training.stepsDone() < 1000) {
        thaw::Gradients gradients = training.gradients();
        std::map<std::string, float> squares;
        for (const auto& [name, gradient] : gradients) {
            for (const float value : gradient.values) {
                squares[submodelOf(name)] += value * value;
            }
        }
        const auto largest = std::max_element(squares.begin(), squares.end(),
                                              [](auto& a, auto& b) { return a.second < b.second; });
        for (const std::string& name : training.variableNames()) {
            if (largest != squares.end() && submodelOf(name) != largest->first) {
                gradients.erase(name);
            }
        }
        training.applyGradients(gradients);
        training.finishStep();
    }
    std::cout << training.metric("objective/total").value_or(0) << '\n';
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
