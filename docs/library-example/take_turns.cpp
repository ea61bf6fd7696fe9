// A rotation of one's own: two submodels take turns, whose length grows as the run goes on.
#include <thaw/thaw.h>

#include <iostream>

int main(int count, char** words) try {
    thaw::Training training(count > 1 ? words[1] : "experiment.toml");
    training.send("unfreeze = ['*']");
    for (int turn = 1; training.stepsDone() < 4000; ++turn) {
        const std::string member = turn % 2 == 0 ? "square." : "cube.";
        for (int step = 0; step < turn; ++step) {
            thaw::Gradients gradients = training.gradients();
            for (const std::string& name : training.variableNames()) {
                if (name.substr(0, member.size()) != member) {
                    gradients.erase(name);
                }
            }
            training.applyGradients(gradients);
            training.finishStep();
        }
    }
    std::cout << training.metric("objective/total").value_or(0) << '\n';
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
